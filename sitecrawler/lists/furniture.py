"""Tells the links of a page's menus, sidebars and footer from those of its content."""

from lxml import etree

from sitecrawler.extract.keywords import BOILERPLATE_NAME

# Further out, a name such as "has-sidebar" is on a wrapper of the whole page.
_REACH = 6


def is_in_furniture(element: etree._Element) -> bool:
    boxes = [box for box in element.iterancestors() if box.tag not in ("html", "body")][:_REACH]
    if any(box.tag == "article" for box in boxes):
        return False
    return any(
        BOILERPLATE_NAME.search(f"{box.tag} {box.get('class', '')} {box.get('id', '')}".lower()) for box in boxes
    )
