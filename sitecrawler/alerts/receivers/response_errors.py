"""Detects an error in the JSON body of a webhook's response, since many APIs and chat bots report it with HTTP 200."""

import json
import re
from dataclasses import dataclass
from typing import Any

# These are the rate-limit codes of DingTalk, WeCom and Feishu, and HTTP's own.
_RATE_LIMIT_CODES = {130101, 410100, 660026, 45009, 45033, 9499, 11232, 429}
_FEISHU_CODES = {9499, 11232, *range(19001, 20000)}
_MESSAGE_KEYS = ("errmsg", "msg", "message", "description", "error")
_SUCCESS = re.compile(r"^(ok|success\w*|accepted|received|queued|done)\b|(?<![不未])成功", re.IGNORECASE)
_FAILURE = re.compile(r"(?<!no )error|fail|invalid|denied|forbidden|unauthori[sz]ed|失败|(?<!无)错误", re.IGNORECASE)
_RATE_LIMIT = re.compile(r"rate.?limit|too many requests|frequency|频繁", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class ReportedError:
    """Describes an error that a webhook's receiver has reported in the body of its response."""

    # The field that shows the error, such as "errcode 310000".
    field: str
    message: str
    is_from_chat_bot: bool
    is_rate_limit: bool


def find_reported_error(body: bytes) -> ReportedError | None:
    """Return the error that a response body reports, or None.

    Only the top level of a JSON object is examined, so that an echo of the posted pages is not taken for an error.
    """
    try:
        payload = json.loads(body.decode("utf-8-sig", errors="replace"))
    except (ValueError, RecursionError):
        return None
    if not isinstance(payload, dict):
        return None
    message = next((text for key in _MESSAGE_KEYS if isinstance(text := payload.get(key), str) and text), "")
    if not (key := _find_failing_key(payload, message)):
        return None
    code = parse_code(payload.get("errcode", payload.get("code")))
    return ReportedError(
        field=f"{key} {json.dumps(payload[key], ensure_ascii=False)}",
        message=message if key != "error" else "",
        is_from_chat_bot=key == "errcode" or code in _FEISHU_CODES,
        is_rate_limit=code in _RATE_LIMIT_CODES or bool(_RATE_LIMIT.search(message)),
    )


def _find_failing_key(payload: dict[str, Any], message: str) -> str | None:
    """Return the key of a JSON response, such as "errcode" or "ok", whose value signals a failure, or None.

    `message` is the response's own message, which helps to tell whether its `code` is an error.
    """
    errcode = payload.get("errcode")
    if errcode and not _is_success_code(parse_code(errcode)) and not _SUCCESS.search(str(errcode)):
        return "errcode"
    if payload.get("ok") is True or payload.get("success") is True:
        return None
    if _is_error_code(parse_code(payload.get("code")), message):
        return "code"
    for key in ("ok", "success"):
        if payload.get(key) is False:
            return key
    if payload.get("status") in ("error", "fail", "failed"):
        return "status"
    if isinstance(error := payload.get("error"), str) and _FAILURE.search(error):
        return "error"
    return None


def _is_error_code(code: int | None, message: str) -> bool:
    """Guess whether a JSON response's `code` signals an error, from its range and the wording of `message`.

    It is a guess because APIs use 0, 1, 200 or 10000 for success.
    """
    if code is None or _is_success_code(code) or _SUCCESS.search(message):
        return False
    if code < 0 or 400 <= code < 600 or code in _FEISHU_CODES or _FAILURE.search(message):
        return True
    return bool(message) and code > 1000 and code % 1000 != 0


def _is_success_code(code: int | None) -> bool:
    return code is not None and (code == 0 or 200 <= code < 300)


def parse_code(value: object) -> int | None:
    """Return a response's code, which is an integer or its digits, or None if the value is neither."""
    return int(str(value)) if re.fullmatch(r"-?[0-9]{1,12}", str(value)) else None
