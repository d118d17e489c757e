"""Countries: their ISO 3166 codes, their names, which come from Babel, and how a sheet may write them."""

from functools import cache
from typing import Literal

from babel import Locale
from babel.core import get_global

from app.faults import BadValueError, Choice, Fault, excerpt, fault, phrase

_NOT_COUNTRIES = {"AC", "CP", "CQ", "DG", "EA", "EU", "EZ", "IC", "QO", "TA", "UN", "XA", "XB", "ZZ"}
"""Territories in Babel that are not countries, such as the EU."""
_ALIASES = {
    **dict.fromkeys(("uk", "great britain", "england", "skottland", "scotland", "wales"), "GB"),
    **dict.fromkeys(("eng", "sco", "wal", "wls", "nir"), "GB"),
    "noreg": "NO",
    "turkey": "TR",
    "holland": "NL",
    "czech republic": "CZ",
    "fai": "FO",
}
"""Other names, and the codes of countries that have a team of their own in some sports."""
_OLYMPIC_PAIRS = (
    "ALG=DZ ANG=AO ANT=AG ARU=AW ASA=AS BAH=BS BAN=BD BAR=BB BER=BM BHU=BT BIZ=BZ BOT=BW BRN=BH BRU=BN BUL=BG BUR=BF "
    "CAM=KH CAY=KY CGO=CG CHA=TD CHI=CL CRC=CR CRO=HR DEN=DK ESA=SV FIJ=FJ GAM=GM GBS=GW GEQ=GQ GER=DE GRE=GR GRN=GD "
    "GUA=GT GUI=GN HAI=HT HON=HN INA=ID IRI=IR ISV=VI IVB=VG KOS=XK KSA=SA KUW=KW LAT=LV LBA=LY LES=LS MAD=MG MAS=MY "
    "MAW=MW MGL=MN MON=MC MRI=MU MTN=MR MYA=MM NCA=NI NED=NL NEP=NP NGR=NG NIG=NE OMA=OM PAR=PY PHI=PH PLE=PS POR=PT "
    "PUR=PR RSA=ZA SAM=WS SEY=SC SKN=KN SLO=SI SOL=SB SRI=LK SUD=SD SUI=CH TAN=TZ TGA=TO TOG=TG TPE=TW UAE=AE URU=UY "
    "VAN=VU VIE=VN VIN=VC ZAM=ZM ZIM=ZW "
)
_ISO_BY_OLYMPIC = dict(pair.split("=") for pair in _OLYMPIC_PAIRS.split())
"""The International Olympic Committee's codes, where they are not those of ISO 3166."""

CountryCodes = Literal["olympic", "iso"]


@cache
def names(language: str) -> dict[str, str]:
    """Return each country's name in the language, by its ISO 3166 code."""
    territories = {str(code): name for code, name in Locale(language).territories.items()}
    return {code: name for code, name in territories.items() if code.isalpha() and code not in _NOT_COUNTRIES}


def code_of(text: str, codes: CountryCodes | None = None) -> str:
    """Return the two-letter code of the country that a sheet's cell names, or raise `BadValueError`.

    The text is a code from ISO 3166 or from sport, or a name in English or Norwegian. Where the two systems use one
    code for different countries, `codes` decides. Without it, the error asks which system the file has.
    """
    iso = _codes_by_spelling().get(text.casefold())
    olympic = _ISO_BY_OLYMPIC.get(text.upper())
    if not (iso and olympic):
        return iso or olympic or checked_code(text)
    if codes is None:
        raise BadValueError(_question_about_codes(text, iso, olympic))
    return iso if codes == "iso" else olympic


@cache
def _codes_by_spelling() -> dict[str, str]:
    """Return the two-letter code for each country's name, alias and ISO 3166 codes, all in lower case."""
    found = {name.casefold(): code for language in ("en", "nb") for code, name in names(language).items()}
    for alias, meant in get_global("territory_aliases").items():
        has_three_letters = len(alias) == 3 and alias.isalpha()
        if has_three_letters and len(meant) == 1 and meant[0] in names("en"):
            found[alias.casefold()] = meant[0]
    return found | _ALIASES | {code.casefold(): code for code in names("en")}


def _question_about_codes(text: str, iso: str, olympic: str) -> Fault:
    """Return the question whether a file has the Olympic codes or those of ISO 3166."""
    asked = fault(
        "ambiguous_country",
        "“{value}” is {olympic} in sport, and {iso} in ISO 3166. Which codes does the file have?",
        value=text,
        olympic=names("en")[olympic],
        iso=names("en")[iso],
    )
    return asked.offering(
        Choice(phrase("The Olympic codes"), "country_codes", "olympic", is_for_all=True),
        Choice(phrase("The codes of ISO 3166"), "country_codes", "iso", is_for_all=True),
    )


def checked_code(text: str) -> str:
    """Return a two-letter country code in capitals. Raise `BadValueError` if no country has it."""
    if text.isascii() and text.upper() in names("en"):
        return text.upper()
    raise BadValueError(
        fault(
            "unknown_country",
            "“{value}” is no country that we know. Give its two letters, as in SE.",
            value=excerpt(text),
        )
    )
