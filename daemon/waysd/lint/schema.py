"""The frontmatter keys, for `lint --schema`: each with its value and its meaning."""

KEYS = {
    "description": ("text", "The situation, in one line. With `vocabulary`, matched by meaning"),
    "vocabulary": ("words", "What people would type in that situation"),
    "pattern": ("regex", "On the prompt, if that is also roughly on topic"),
    "pattern_strict": ("true or false", "The pattern alone decides"),
    "pattern_keep": ("words", "Common or short words in `pattern` that lint lets pass"),
    "commands": ("regex", "On each command that a Bash call runs"),
    "files": ("regex", "On the absolute path of a file that is edited"),
    "paths": ("globs", "On the same files, from the top of the project"),
    "tool_name": ("regex", "On the name of a tool"),
    "tool_event": ("list", "PreToolUse (the default), PostToolUse, PostToolUseFailure"),
    "trigger": ("name", "session-start, context-threshold or file-exists"),
    "threshold": ("number", "Percent of the window, for context-threshold; a check's bar"),
    "path": ("glob", "What file-exists waits for"),
    "refire": ("number or preset", "The cooldown: 0 to 10 windows; once, rare, normal, frequent"),
    "scope": ("list", "Who may receive it: agent, subagent, teammate"),
    "when": ("mapping", "Conditions that must all hold: project, file_exists"),
    "macro": ("name", "prepend or append the output of macro.sh"),
    "requires": ("list", "What the macro runs, as Tool or Tool(scope). Not enforced"),
    "scan_exclude": ("regex", "For a macro to read"),
    "interrupt": ("true or false", "Stop the matching call once, and give the way as the reason"),
}
