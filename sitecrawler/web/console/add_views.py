"""Defines the routes that turn pasted addresses into sources, after showing what was found at each."""

import re
from typing import cast

from flask import Blueprint, abort, current_app, make_response, render_template, request
from flask.blueprints import BlueprintSetupState
from werkzeug import Response

from sitecrawler.i18n import N_
from sitecrawler.store.sources import SourceKind
from sitecrawler.watch.addresses import find_addresses
from sitecrawler.watch.console import Refusal, SourceError
from sitecrawler.watch.drafts import MAX_ADDRESSES, Drafts, KnownSources, SourceDraft
from sitecrawler.web.console.context import get_console, notify, redirect_to
from sitecrawler.web.console.source_views import read_interval
from sitecrawler.web.console.source_words import word_plainly
from sitecrawler.web.language import _, ngettext

routes = Blueprint("add", __name__)

_MAX_PASTED_LENGTH = 100_000
_MAX_TYPED_LENGTH = 300
# A probe would use it, but the config that is saved would not have it.
_USER_INFO = re.compile(r"https?://[^/?#]*@")
_NO_USER_INFO = N_("Leave the user name and password out of the address. A login goes into a config.")
# Each of these buttons changes what a draft asks for, and tries it again.
_RETRIES: dict[str, dict[str, object]] = {
    "check": {},
    "trust": {"insecure": True},
    "render": {"render": True},
    "site": {"kind": SourceKind.CRAWL},
}


@routes.record_once
def _add_drafts(state: BlueprintSetupState) -> None:
    extensions = state.app.extensions
    extensions["drafts"] = Drafts(extensions["console"], extensions["probes"])


@routes.get("/sources/new")
def paste_page() -> Response:
    return _render_paste_box()


@routes.post("/sources/new")
def paste() -> Response:
    """Start to try each address in the pasted text."""
    text = request.form.get("addresses", "")
    if len(text) > _MAX_PASTED_LENGTH or len(addresses := find_addresses(text)) > MAX_ADDRESSES:
        return _render_paste_box(_("That is too much at once. Paste up to {n} addresses at a time.", n=MAX_ADDRESSES))
    if not addresses:
        return _render_paste_box(_("There is no web address here. Copy one from your browser’s address bar."))
    if any(map(_USER_INFO.match, addresses)):
        return _render_paste_box(_(_NO_USER_INFO))
    drafts = _get_drafts().add(addresses, SourceKind.CRAWL if request.form.get("kind") == "crawl" else SourceKind.LIST)
    # Such a line may be a mistyped address, which must not vanish unnoticed.
    lines = (line.strip() for line in text.splitlines() if "//" in line or "www" in line.lower())
    if ignored := [line for line in lines if not find_addresses(line)]:
        notify(_("No address was recognised in: {lines}", lines=" · ".join(ignored)), "warning")
    return redirect_to(f"sources/new/{drafts[0].id}" if len(drafts) == 1 else f"sources/batches/{drafts[0].batch}")


@routes.get("/sources/batches/<batch>")
def batch_page(batch: str) -> str | Response:
    """Render what has been found so far at each address of one paste."""
    if not (drafts := [draft.snapshot() for draft in _get_drafts().get_batch(batch)]):
        return redirect_to("sources")
    known = KnownSources(get_console())
    existing = {draft.id: source for draft in drafts if (source := known.find(draft))}
    ready = [draft for draft in drafts if draft.is_ready and draft.id not in existing]
    return render_template(
        "console/source_batch.html",
        batch=batch,
        drafts=drafts,
        existing=existing,
        names={draft.id: draft.name or known.take_name(draft, draft.choice) for draft in ready},
        every=get_console().get_default_interval(drafts[0].kind),
    )


@routes.post("/sources/batches/<batch>")
def save_batch(batch: str) -> Response:
    """Save each draft that the page has shown as ready. The others stay."""
    drafts, known, saved = _get_drafts(), KnownSources(get_console()), 0
    members, every = drafts.get_batch(batch), read_interval()
    if request.form.get("action") == "discard":
        drafts.discard(*members)
        return redirect_to("sources")
    for draft in members:
        if known.find(draft):
            drafts.discard(draft)
        elif draft.is_ready and draft.id in request.form.getlist("draft"):
            # The form's interval is for the kind that was pasted, and not for a list that has since become a site.
            own_every = draft.every or (every if draft.kind == request.form.get("kind") else None)
            try:
                drafts.save(draft, draft.choice, draft.name or known.take_name(draft, draft.choice), own_every)
            except SourceError as error:
                draft.refusal = error
            else:
                drafts.discard(draft)
                known, saved = KnownSources(get_console()), saved + 1
    if saved:
        notify(ngettext("{n:,} source is added.", "{n:,} sources are added.", saved))
    return redirect_to(f"sources/batches/{batch}" if drafts.get_batch(batch) else "sources")


@routes.get("/sources/new/<draft_id>")
def draft_page(draft_id: str) -> Response:
    draft = _get_drafts().get(draft_id)
    return _render_draft(draft) if draft else redirect_to("sources")


@routes.post("/sources/new/<draft_id>")
def change_draft(draft_id: str) -> Response:
    """Save, discard or change a draft, as the button that was pressed says."""
    drafts, form = _get_drafts(), request.form
    if not (draft := drafts.get(draft_id)):
        notify(_("This address has been added or left out already."), "warning")
        return redirect_to("sources")
    action, example = form.get("action", ""), form.get("example", draft.example).strip()[:_MAX_TYPED_LENGTH]
    address = form.get("address", draft.address)
    if action == "discard":
        drafts.discard(draft)
        return redirect_to(f"sources/batches/{draft.batch}")
    if "name" in form:
        name = form["name"].strip()
        drafts.edit(draft, name="" if name == form.get("default_name") else name, every=read_interval())
    if "choice" in form:
        draft.choice = _check_choice(draft, form["choice"])
    # Enter in any field presses the first button, which saves. After a new title or address, it means to look again.
    elif action == "save" and (example, address) == (draft.example, draft.address):
        if draft.is_ready:
            return _save(draft)
    else:
        addresses = [address] if address == draft.address else find_addresses(address[:_MAX_PASTED_LENGTH])
        if len(addresses) != 1:
            return _render_draft(draft, {"address": _("Give one web address here.")})
        if _USER_INFO.match(addresses[0]):
            return _render_draft(draft, {"address": _(_NO_USER_INFO)})
        changes = {"address": addresses[0], "example": example}
        # The certificate that was trusted is that of the old address.
        trust = {"insecure": False} if addresses[0] != draft.address else {}
        drafts.try_again(draft, **changes | trust | _RETRIES.get(action, {}))
    return redirect_to(f"sources/batches/{draft.batch}" if form.get("back") else f"sources/new/{draft.id}")


def _save(draft: SourceDraft) -> Response:
    """Save a draft's chosen candidate, and any others that are ticked."""
    drafts, known = _get_drafts(), KnownSources(get_console())
    others = {_check_choice(draft, text) for text in request.form.getlist("also")} - {draft.choice}
    try:
        source_id = drafts.save(draft, draft.choice, draft.name or known.take_name(draft, draft.choice), draft.every)
    except SourceError as error:
        is_duplicate = error.kind is Refusal.DUPLICATE and draft.kind == SourceKind.LIST and not known.find(draft)
        message = _("The site has another list of this name.") if is_duplicate else word_plainly(str(error))
        return _render_draft(draft, {"name": message})
    saved = 1
    for choice in sorted(others):
        try:
            drafts.save(draft, choice, KnownSources(get_console()).take_name(draft, choice), draft.every)
            saved += 1
        except SourceError as error:
            notify(word_plainly(str(error)), "warning")
    drafts.discard(draft)
    notify(ngettext("{n:,} source is added.", "{n:,} sources are added.", saved))
    if drafts.get_batch(draft.batch):
        return redirect_to(f"sources/batches/{draft.batch}")
    return redirect_to("sources" if others else f"sources/{source_id}")


def _render_paste_box(error: str | None = None) -> Response:
    page = render_template("console/source_paste.html", error=error, batches=_get_drafts().get_batches())
    return make_response(page, 400 if error else 200)


def _render_draft(draft: SourceDraft, errors: dict[str, str] | None = None) -> Response:
    draft = draft.snapshot()
    known, result = KnownSources(get_console()), draft.result
    page = render_template(
        "console/source_draft.html",
        draft=draft,
        result=result,
        existing=known.find(draft),
        default_name=known.take_name(draft, draft.choice) if result and not result["failure"] else "",
        every=draft.every or get_console().get_default_interval(draft.kind),
        has_others=len(_get_drafts().get_batch(draft.batch)) > 1,
        errors=errors or {},
    )
    return make_response(page, 400 if errors else 200)


def _check_choice(draft: SourceDraft, text: str) -> int:
    """Return the index of a candidate. After a restart, the draft's candidates have to be found and seen again."""
    if text not in map(str, range(len(draft.result["candidates"]) if draft.result else 0)):
        abort(redirect_to(f"sources/new/{draft.id}"))
    return int(text)


def _get_drafts() -> Drafts:
    return cast(Drafts, current_app.extensions["drafts"])
