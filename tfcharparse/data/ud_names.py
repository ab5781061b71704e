"""The treebanks of Universal Dependencies, and the names that people call them by."""

import difflib
import re

from tfcharparse.errors import InputError

RELEASE = "2.17"


def full_name(name: str) -> str:
    """Hungarian-Szeged for that name, "hu_szeged", "hu" or "hungarian", in any case and with or without "UD_"."""
    names = _names()
    if _key(name) in names:
        return names[_key(name)]
    # A mirror may hold treebanks of its own.
    if re.fullmatch(r"[A-Z][A-Za-z_]+-\w+", name, re.ASCII):
        return name.removeprefix("UD_")
    raise InputError(f"{name!r} is no treebank's name in UD {RELEASE}; {suggestion(name)}")


def suggestion(name: str) -> str:
    """What to try in place of a name that is not in the release."""
    names = _names()
    language = _key(name).rpartition("_")[0]
    if language in names:
        return f"that language has {', '.join(same_language(names[language]))}"
    if close := difflib.get_close_matches(_key(name), names, n=1, cutoff=0.8):
        return f"did you mean {names[close[0]]}?"
    return "give a language, its code or a treebank, such as hungarian, hu, hu_szeged or Hungarian-Szeged"


def same_language(name: str) -> list[str]:
    """The full names of the release's treebanks in the language of this full name."""
    language = name.partition("-")[0]
    return [f"{language}-{each}" for _, other, *treebanks in _rows() if other == language for each in treebanks]


def _key(name: str) -> str:
    return re.sub("[ -]", "_", name.lower()).removeprefix("ud_")


def _names() -> dict[str, str]:
    """From the key of every accepted name to the full name."""
    names = {}
    for code, language, *treebanks in _rows():
        for start in (code, language):
            names[_key(start)] = f"{language}-{treebanks[0]}"
            names.update({_key(f"{start}-{treebank}"): f"{language}-{treebank}" for treebank in treebanks})
    return names


def _rows() -> list[list[str]]:
    return [line.split() for line in _TREEBANKS.strip().splitlines()]


# A language's code and name, then its treebanks. The language alone stands for the first.
_TREEBANKS = """
abq Abaza ATB
ab Abkhaz AbNC
af Afrikaans AfriBooms
akk Akkadian RIAO PISANDUB
aqz Akuntsu TuDeT
sq Albanian STAF TSA
gsw Alemannic DIVITAL UZH
am Amharic ATT
grc Ancient_Greek PROIEL PTNK Perseus
hbo Ancient_Hebrew PTNK
apu Apurina UFPA
ar Arabic PADT NYUAD PUD
hy Armenian ArmTDP BSUT
aii Assyrian AS
az Azerbaijani TueCL
bm Bambara CRB
eu Basque BDT
bar Bavarian MaiBaam
bej Beja Autogramm
be Belarusian HSE
bn Bengali BRU
bho Bhojpuri BHTB
sab Bokota ChibErgIS
bor Bororo BDT
br Breton KEB
bg Bulgarian BTB
bxr Buryat BDT
yue Cantonese HK
cpg Cappadocian AMGiC TueCL
ca Catalan AnCora
ceb Cebuano GJA
ckb Central_Kurdish Mukri
zh Chinese GSD Beginner CFL GSDSimp HK PUD PatentChar
ctn Chintang CTNTB
ckt Chukchi HSE
xcl Classical_Armenian CAVaL
lzh Classical_Chinese Kyoto TueCL
cop Coptic Scriptorium Bohairic
hr Croatian SET
cs Czech PDTC CAC CLTT FicTree PUD Poetry
da Danish DDT
nl Dutch Alpino LassySmall
egy Egyptian UJaen
en English EWT Atis CHILDES CTeTex ESLSpok GENTLE GUM GUMReddit LinES LittlePrince PUD ParTUT Pronouns
myv Erzya JR
eo Esperanto Prago Cairo
et Estonian EDT EWT
fo Faroese FarPaHC OFT
fi Finnish TDT FTB OOD PUD
fr French GSD ALTS FQB PUD ParTUT ParisStories PoitevinDIVITAL Rhapsodie Sequoia
qfn Frisian_Dutch Fame
gl Galician CTG PUD TreeGal
ka Georgian GLC GNC
de German GSD HDT LIT PUD
aln Gheg GPS
got Gothic PROIEL
el Greek GDT Cretan GUD Lesbian Messinian
gub Guajajara TuDeT
gn Guarani OldTuDeT
gu Gujarati GujTB
gwi Gwichin TueCL
ht Haitian_Creole Adolphe Autogramm
ha Hausa NorthernAutogramm SouthernAutogramm WesternAutogramm
he Hebrew HTB IAHLTknesset IAHLTwiki
azz Highland_Puebla_Nahuatl ITML
hi Hindi HDTB PUD
hit Hittite HitTB
hu Hungarian Szeged
is Icelandic IcePaHC GC Modern PUD
arh Ika ChibErgIS
id Indonesian GSD CSUI PUD
ga Irish IDT Cadhan TwittIrish
it Italian ISDT KIParlaForest MarkIT Old PUD ParTUT ParlaMint PoSTWITA TWITTIRO VIT Valico
ja Japanese GSD BCCWJ BCCWJLUW GSDLUW PUD PUDLUW
jv Javanese CSUI
urb Kaapor TuDeT
xnr Kangri KDTB
krl Karelian KKPP
arr Karo TuDeT
kk Kazakh KTB
naq Khoekhoe KDT
kfm Khunsari AHA
quc Kiche IU
koi Komi_Permyak UH
kpv Komi_Zyrian Lattice IKDP
ko Korean GSD KSL Kaist LittlePrince PUD
ky Kyrgyz KTMU TueCL
ltg Latgalian Cairo
la Latin ITTB CIRCSE LLCT PROIEL Perseus UDante
lv Latvian LVTB Cairo
lij Ligurian GLT
lt Lithuanian ALKSNIS HSE
olo Livvi KKPP
nds Low_Saxon LSDC
lb Luxembourgish LuxBank
mk Macedonian MTB
jaa Madi Jarawara
qaf Maghrebi_Arabic_French Arabizi
mpu Makurap TuDeT
ml Malayalam UFAL
mt Maltese MUDT
gv Manx Cadhan
mr Marathi UFAL
gun Mbya_Guarani Thomas Dooley
frm Middle_French PROFITEROLE ALTM
mdf Moksha JR
myu Munduruku TuDeT
nmf Naga Suansu
pcm Naija NSC
nyq Nayini AHA
nap Neapolitan RB
yrk Nenets Tundra
yrl Nheengatu CompLin
sme North_Sami Giella
kmr Northern_Kurdish Kurmanji
gya Northwest_Gbaya Autogramm
no Norwegian Bokmaal Nynorsk
oc Occitan TTB
or Odia ODTB
cu Old_Church_Slavonic PROIEL
orv Old_East_Slavic TOROT Birchbark RNC Ruthenian
ang Old_English Cairo
fro Old_French PROFITEROLE ALTM
sga Old_Irish DipSGG DipWBG
pro Old_Occitan CorAG
otk Old_Turkish Clausal
ota Ottoman_Turkish BOUN DUDU
ps Pashto Sikaram
pad Paumari TueCL
fa Persian PerDT Seraji
pay Pesh ChibErgIS
xpg Phrygian KUL
pl Polish PDB LFG MPDT PUD
qpm Pomak Philotis
pt Portuguese Bosque CINTIL DANTEStocks GSD PUD PetroGold Porttinari
ro Romanian RRT ArT MolDoRo Nonstandard SiMoNERo TueCL
ru Russian SynTagRus GSD PUD Poetry Taiga
sa Sanskrit Vedic UFAL
gd Scottish_Gaelic ARCOSG
sr Serbian SET
wuu Shanghainese ShUD
scn Sicilian STB
sd Sindhi Isra
si Sinhala STB
sms Skolt_Sami Giellagas
sk Slovak SNK
sl Slovenian SSJ SST
soj Soi AHA
ajp South_Levantine_Arabic MADAR
sdh Southern_Kurdish Garrusi
es Spanish AnCora COSER GSD PUD
ssp Spanish_Sign_Language LSE
sv Swedish Talbanken LinES Old PUD SweLL
swl Swedish_Sign_Language SSLC
tl Tagalog TRG Ugnayan
ta Tamil TTB MWTT
tt Tatar NMCTT
eme Teko TuDeT
te Telugu MTG
qte Telugu_English TECT
th Thai TUD PUD
tn Tswana Popapolelo
tpn Tupinamba TuDeT
tr Turkish IMST Atis BOUN FrameNet GB Kenet PUD Penn Tourism TueCL
qti Turkish_English BUTR
qtd Turkish_German SAGT
uk Ukrainian IU ParlaMint
xum Umbrian IKUVINA
hsb Upper_Sorbian UFAL
ur Urdu UDTB
ug Uyghur UDT
uz Uzbek UzUDT TueCL UT
vep Veps VWT
vi Vietnamese VTB TueCL
wbp Warlpiri UFAL
cy Welsh CCG
hyw Western_Armenian ArmTDP
nhi Western_Sierra_Puebla_Nahuatl ITML
wo Wolof WTB
xav Xavante XDT
sjo Xibe XDT
sah Yakut YKTDT
yi Yiddish YiTB
yo Yoruba YTB
ess Yupik SLI
say Zaar Autogramm
"""
