"""Labels that break careless code: in a path, a topic, a query, a spreadsheet or a number."""

import unicodedata

KAESE = "K\u00e4se"
KAESE_DECOMPOSED = unicodedata.normalize("NFD", KAESE)  # As macOS spells file names.

# As they are stored and answered. The decomposed spelling is the same label as KAESE.
ODD_LABELS = ("1/4 nut", KAESE, "곽", "007", "a+#", "=1+1", "unknown", "../x")
