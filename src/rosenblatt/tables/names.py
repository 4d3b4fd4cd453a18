"""What a column's name suggests, where its values alone could mean two things."""

import re

_ANYWHERE = {
    "postcode": "zip|zipcode|zip5|postcode|postal|postalcode|post code|plz|cep|pin ?code|fips"
    "|우편번호|郵便番号|邮编",
    "date": "dates?|datum|fecha|dt|day|month|period|time|timestamp|yyyymm(dd)?|ymd"
    r"|\w*(date|일자|날짜|년월|日付|日期)",
    "birth": r"birth\w*|born|dob",
    # A column that counts the rows and has such a name measures something.
    "time": "t|time|(day|week|month|quarter|year|hour|minute|second|period|step|epoch|age)s?",
    "cycle": "(month|quarter|hour|minute|second|age)s?|of",
}
_WHOLE = {
    "identifier": r"(.* )?(id|key|uuid|guid)|id .*|.+ (no|nr)|serial( .*)?|unnamed \d+|.*(번호|番号)|",
    "code": r"(?!.*of code$)(.* )?(code|sku|코드)",
    "row number": r"(.* )?(no|nr|num|number|row|rows|rownames|rowid|idx|seq|line)|(row )?index"
    r"|n|i|obs|observation|case|record|sample|instant|level 0|序号|连番|순번|연번",
    "entity": "(patient|customer|client|user|subject|person|participant|student|employee|account"
    "|household|device|machine|store|shop|company|firm|player|speaker|author)"
    "( ?(id|no|number|name|code|ref))?",
    "year": "year|yr|jahr|año|ano|année|연도|년도|年",
}
_PATTERNS = {meaning: re.compile(rf".*\b({words})\b.*") for meaning, words in _ANYWHERE.items()} | {
    meaning: re.compile(name) for meaning, name in _WHOLE.items()
}


def suggests(name: str, *meanings: str) -> bool:
    """Whether the name has any of these meanings, however its words are joined."""
    words = " ".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name))).lower()
    return any(_PATTERNS[meaning].fullmatch(words) for meaning in meanings)
