"""Text for people: crawled words stay words in a terminal and in a spreadsheet."""
