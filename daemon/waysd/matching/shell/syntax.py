"""A command line as the simple commands in it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, pairwise

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from waysd.matching.shell.bounds import affordable
from waysd.matching.shell.expansion import MAX_CHARACTERS, Variables, expanded
from waysd.matching.shell.heredocs import Heredoc, set_aside

_BASH = Language(tree_sitter_bash.language())
_QUOTED = frozenset({"string", "raw_string", "ansi_c_string", "translated_string"})
_NESTED = frozenset({"command_substitution", "process_substitution"})
# A word that goes on over a line's end, and backticks within backticks.
_MISREAD = re.compile(r"\S\\\n\S|`[^`\n]{0,200}\\`[^`\n]{0,200}\\``")
# The grammar misreads `<<<` after another redirect, so it is respelt as one that nobody uses.
_HERE_STRING, _FROM_A_STRING = re.compile(r"(?<!<)<<<(?!<)"), "987<"
# Stand-ins, from Unicode's noncharacters, that keep a quoted `$` or `{` from being expanded.
_SHIELD, _UNSHIELD = str.maketrans("${", "\ufdd0\ufdd1"), str.maketrans("\ufdd0\ufdd1", "${")
_MAX_ASSIGNMENTS = 200
MAX_COMMANDS = 200
MAX_WORDS = 1_000  # of one command


@dataclass(frozen=True, slots=True)
class Word:
    text: str  # without its quotes
    bare: str  # with whatever was quoted left out
    shielded: str = field(default="", compare=False)  # if it has a quoted `$` or `{`

    def expanded(self, variables: Variables) -> list[str]:
        if not self.shielded:
            return expanded(self.text, variables)
        return [value.translate(_UNSHIELD) for value in expanded(self.shielded, variables)]


@dataclass(frozen=True, slots=True)
class Redirect:
    operator: str
    target: Word


@dataclass(slots=True)
class Command:
    words: list[Word]
    assignments: list[Word]
    joiner: str  # what stands before it: |, &&, || or ;
    subshells: tuple[int, ...]  # those around it, outermost first
    redirects: list[Redirect] = field(default_factory=list)
    input: str = ""  # the text that it is fed, if the call spells that out
    variables: Variables = field(default_factory=dict)  # those that the call has set by then


@dataclass(slots=True)
class ParsedCall:
    commands: list[Command]
    is_whole: bool  # nothing that may run was passed over


def parse(line: str, variables: Variables) -> ParsedCall:
    """In the order written, those in `$(...)` included. Comments are left out."""
    bare, heredocs = set_aside(line)
    bare = _HERE_STRING.sub(f" {_FROM_A_STRING}", bare)
    source = affordable(whole := bare.encode(), _BASH)
    root = Parser(_BASH).parse(source).root_node
    is_whole = (
        source == whole
        and not root.has_error
        and not _MISREAD.search(bare)
        and all(heredoc.is_closed for heredoc in heredocs.values())
    )
    if root.has_error and (broken := _first_error(root)):
        # Once a quote is left open, its text would be read as commands.
        opening = re.compile(rb"""["'`]|<<""").search(source, broken.start_byte)
        if opening:
            root = Parser(_BASH).parse(source[: opening.start()]).root_node
    reading = _commands(root, source, heredocs, variables)
    return ParsedCall(reading.commands, reading.is_whole and is_whole)


def fields(word: Word, variables: Variables) -> list[str]:
    """What a word stands for. Outside quotes, a variable is parted at its spaces."""
    values = word.expanded(variables)
    if word.text != word.bare or not re.fullmatch(r"\$\{?\w+\}?", word.text):
        return values
    return [part for value in values for part in ([value] if "$(" in value else value.split())]


def _first_error(root: Node) -> Node | None:
    node = root
    while not node.is_error:
        child = next((child for child in node.children if child.has_error), None)
        if child is None or child.is_missing:
            return node
        node = child
    return node


def _commands(
    root: Node, source: bytes, heredocs: dict[str, Heredoc], variables: Variables
) -> ParsedCall:
    commands: list[Command] = []
    joiner, is_whole = ";", True
    # Not recursive: a long chain of && is as deep as it is long.
    stack: list[tuple[Node, tuple[int, ...], Command | None]] = [(root, (), None)]
    ended: dict[int, Command] = {}  # by the byte at which each ends
    scopes: dict[tuple[int, ...], Variables] = {(): variables}
    assigned = 0
    while stack and len(commands) < MAX_COMMANDS:
        node, subshells, owner = stack.pop()
        is_whole &= node.child_count <= MAX_WORDS
        if node.type in ("|", "|&", "&&", "||"):
            joiner = node.type.replace("|&", "|")
        elif node.type in ("command", "declaration_command", "unset_command"):
            for parts in _by_line(node.children[:MAX_WORDS], source):
                owner = ended[node.end_byte] = _command(parts, joiner, subshells, scopes[subshells])
                commands.append(owner)
                joiner = ";"
        elif node.type in ("variable_assignment", "for_statement") and assigned < _MAX_ASSIGNMENTS:
            scopes[subshells] = _with_assignment(scopes[subshells], node)
            assigned += 1
        elif node.type == "file_redirect":
            owner = owner or _redirected(node, ended, commands, subshells)
            owner.variables = owner.variables or scopes[subshells]
            targets = list(map(_word, node.children_by_field_name("destination")[:MAX_WORDS]))
            operator = "".join(
                _text(c) for c in node.children if c.type == "file_descriptor" or not c.is_named
            )
            if targets and targets[0].text in heredocs:
                owner.input = heredocs[targets[0].text].text
            elif targets and operator == _FROM_A_STRING:
                owner.input = targets[0].text
            else:
                owner.redirects += [Redirect(operator, target) for target in targets[:1]]
            owner.words += targets[1:]  # the grammar gives a redirect the words that follow it
        elif node.type == "subshell" or node.type in _NESTED:
            scopes[(*subshells, node.start_byte)] = scopes[subshells]
            subshells, owner = (*subshells, node.start_byte), None
        stack += [(child, subshells, owner) for child in reversed(node.children)]
    return ParsedCall(commands, is_whole and not stack)


def _with_assignment(variables: Variables, node: Node) -> Variables:
    name = node.child_by_field_name("variable" if node.type == "for_statement" else "name")
    if name is None or (node.parent and node.parent.type == "command"):  # for that command alone
        return variables
    given = node.children_by_field_name("value")
    if is_array := bool(given) and given[0].type == "array":
        given = given[0].named_children
    words = map(_word, given[:_MAX_ASSIGNMENTS])
    if node.type == "for_statement":
        values = (value for word in words for value in fields(word, variables))
    else:
        values = (value for word in words for value in word.expanded(variables))
    if any(child.type == "+=" for child in node.children[:2]):
        earlier = variables.get(_text(name), ())
        if is_array or not given:
            values = (value for value in (*earlier, *values))
        else:
            values = ((a + b)[:MAX_CHARACTERS] for b in values for a in earlier or [""])
    return {**variables, _text(name): tuple(islice(values, _MAX_ASSIGNMENTS))}


def _redirected(
    redirect: Node, ended: dict[int, Command], commands: list[Command], subshells: tuple[int, ...]
) -> Command:
    """The command that a redirect follows, or an empty one if it follows a block or nothing."""
    statement = redirect.parent
    body = statement.child_by_field_name("body") if statement else None
    if body and body.end_byte in ended:
        return ended[body.end_byte]
    commands.append(Command([], [], ";", subshells))
    return commands[-1]


def _by_line(parts: list[Node], source: bytes) -> list[list[Node]]:
    """After a long pipeline the grammar can run one line's command on into the next line's."""
    lines = [parts[:1]]
    for earlier, part in pairwise(parts):
        if re.search(rb"(?<!\\)\n", source[earlier.end_byte : part.start_byte]):
            lines.append([])
        lines[-1].append(part)
    return lines


def _command(
    nodes: list[Node], joiner: str, subshells: tuple[int, ...], variables: Variables
) -> Command:
    parts = [part for part in nodes if not part.type.endswith("redirect")]
    leading = next((n for n, part in enumerate(parts) if part.type != "variable_assignment"), 0)
    words = [_word(part) for part in parts if part.type != "comment"]
    assignments, words = words[:leading], words[leading:]
    if words and words[0].text.startswith("$") and "$(" not in words[0].text:
        named = words[0].expanded(variables)[0]  # as in `G="git -C x"; $G commit`
        if named != words[0].text and "$(" not in named:
            words[:1] = (Word(part, part) for part in named.split())
    return Command(words, assignments, joiner, subshells, variables=variables)


def _word(node: Node) -> Word:
    pieces = list(_pieces(node))
    shielded = "".join(text for text, _ in pieces)
    text = shielded.translate(_UNSHIELD)
    bare = "".join(bare for _, bare in pieces).translate(_UNSHIELD)
    return Word(text, bare, "" if shielded == text else shielded)


def _pieces(node: Node) -> Iterator[tuple[str, str]]:
    text = _text(node)
    if node.type in _QUOTED:
        inner = text.lstrip("$")[1:-1].replace(f" {_FROM_A_STRING}", "<<<")
        inner = inner.replace("\\n", "\n") if node.type == "ansi_c_string" else inner
        if node.type == "string":
            yield re.sub(r'\\(["\\$`])', _escaped, inner), '""'
        else:
            yield inner.translate(_SHIELD), '""'
    elif node.type in _NESTED:
        yield text, "$()"
    elif node.type in ("command_name", "concatenation", "variable_assignment"):
        for child in node.children:
            yield from _pieces(child)
    else:
        yield (re.sub(r"\\(.)", _escaped, text),) * 2


def _escaped(found: re.Match[str]) -> str:
    return found[1].translate(_SHIELD)


def _text(node: Node) -> str:
    return (node.text or b"").decode("utf-8", "replace")
