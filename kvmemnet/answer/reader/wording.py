"""What English wording says: that a question needs more than reading, or that a later sentence replaces a span."""

import re

from kvmemnet.answer.reader.span import Span
from kvmemnet.memory.stems import terms
from kvmemnet.readers.words import fold

# These match folded text, so "isn't" is "isn t".
_YES_OR_NO = re.compile(
    r"(?:(?:is|are|was|were|do|does|did|has|have|had|could|would|should|must)n?"
    r"|am|can|will(?! s )|won t|may(?! s )|shall) "
    r"(?!.*\b(?:or|what|which|who|whom|whose|how|why)\b|(?:you|anyone) (?:please )?(?:tell|know|say|name|remind)\b"
    r"|.*\b(?:tell me|know) (?:when|where)\b)"
)
_ARITHMETIC = re.compile(
    r"\b(?:sum|combined|altogether|average|(?<=\bin )total|total(?= .*\b(?:and|all|both)\b)|difference(?= between))\b"
    r"|(?<=\bhow (?:many|much) )(?:more|less|fewer|\w+er(?= .*\bthan\b))\b"
)
_QUANTITY = re.compile(
    r"\d|\b(?:no|none|zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|single|both"
    r"|\w+teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
    r"|once|twice|half|third|quarter|pair|few|several|many|most|all|(?:dozen|hundred|thousand|\w+illion)s?)\b"
)
_CAUSE = re.compile(r"\b(?:because|since|as|due|owing|for|to|by|from|after|when|if|with|of|\w+ing)\b")
_CONSEQUENCE = re.compile(
    r"\b(?:because|so|therefore|thus|hence|consequently|why|reasons?|result\w*|caus\w+|means|le[ad]+\w* to)\b"
)
_RANKS = frozenset(
    "first last latest earliest newest oldest youngest most least fewest best worst "
    "highest lowest biggest largest smallest longest shortest cheapest".split()
)
_PRESENT = re.compile(r"\b(?:is|are|do|does|(?:what|when|where|who)(?:s| s))\b")
_FORMER = re.compile(r"\b(?:from|old|original\w*|previous\w*|chang\w+)\b")
_MOOTED = re.compile(r"\b(?:propos\w+|suggest(?:ed|ion)|plan(?:ned|ning) to|thinking (?:of|about)|nearly \w+t)\b")
_MOVED = re.compile(
    r"\b(?:moved?|changed?|postponed|rescheduled|pushed|switched|slipped|shifted|delayed|brought forward|put back"
    r"|raised|increased|lowered|reduced|cut|(?:went|gone) (?:up|down))\b"
    r"(?: \w+){0,4}? from (?P<old>(?:\w+ ){1,5}?)to\b"
)
_CHANGES = "now actually instead correction update sorry change move new postpone reschedule today"


def yes_or_no(question: str) -> bool:
    return bool(_YES_OR_NO.match(fold(question)))


def operation(question: str) -> str:
    """The word that asks for arithmetic, if there is one."""
    found = _ARITHMETIC.search(fold(question))
    return found[0] if found else ""


def unstated(question: str, span: Span) -> bool:
    """Whether the question wants a sum, a count or a reason, and the span's sentences state none."""
    asked, answer, said = fold(question), fold(span.text), fold(" ".join(slot.key for slot in span.slots))
    if re.search(r"\bhow many\b", asked) and not _QUANTITY.search(answer):
        return True
    asks_for = operation(question)
    if asks_for and asks_for not in said.split() and _QUANTITY.search(answer):
        return True
    if asked.startswith(("why ", "how come ")):
        lead = said.partition(answer)[0].split()[-3:] + answer.split()[:2]
        return not (_CAUSE.search(" ".join(lead)) or _CONSEQUENCE.search(said))
    return False


def ranking(question: str) -> frozenset[str]:
    """The words that may ask for one of several, by order or by size."""
    return _RANKS.intersection(fold(question).split())


def not_so(question: str, span: Span) -> bool:
    """Whether the question asks how things are, and the span is only what was proposed, or what they changed from."""
    asked, answer, said = fold(question), fold(span.text), fold(span.slots[0].value)
    if not _PRESENT.search(asked) or _MOOTED.search(asked) or _FORMER.search(asked):
        return False
    if (moved := _MOVED.search(said)) and f"{answer} ".startswith(moved["old"]):
        return True
    clause = re.split(r"\b(?:but|and|so|now)\b", said.partition(answer)[0])[-1]  # up to the span
    return answer in said and bool(_MOOTED.search(clause))


def restates(later: Span, earlier: Span, question: str) -> bool:
    """Whether the later sentence, its answer aside, brings up nothing new: "the guest password" is another thing."""
    return terms(later.slots[0].value) <= terms(f"{later.text} {earlier.slots[0].key} {question} {_CHANGES}")
