"""How much of the user's files is taken in. docs/limits.md has the table.

A cloned repository brings its own ways and settings, and they are read on a hook's path.
"""

FILE_BYTES = 4 * 1024 * 1024
# These two go through a YAML parser that is written in Python.
SETTINGS_BYTES = 128 * 1024
FRONTMATTER_CHARACTERS = 65_536
KEYS = 500
YAML_DEPTH = 50
# What aliases may add to a document if it were written out. A value counts as 16 and its text.
YAML_ALIAS_CHARACTERS = 4 * 1024 * 1024

WAY_FILES = 10_000  # in one root, like the next two
FOLDERS = 20_000
FOLDER_DEPTH = 50
SIDECAR_LINES = 5_000
PROJECT_BYTES = 64 * 1024 * 1024
PROBLEMS_OF_A_FILE = 20

PATTERN_CHARACTERS = 10_000
# A search takes time in proportion to the text's length times the pattern's, repeats written out.
PATTERN_REPEATS = 2_000
PATTERN_BYTES = 8 * 1024 * 1024  # compiled: about 300 of `\w`, which covers Unicode
# In RE2's instructions: about 1 for a letter and 1,500 for `\w`. The bundled ways take 1% of it.
PROJECT_PATTERN_COST = 5_000_000
# A larger one counts five times: it is slow to search, and no other thread runs while it compiles.
LARGE_PATTERN_COST = 8_000
