"""What a host does by itself, and how much it lets a hook do."""

from dataclasses import dataclass

from waysd.engine.lanes import Lane
from waysd.engine.rendering import ROOM, Room
from waysd.engine.way import Copy, Kind, Loading, Way


@dataclass(frozen=True, slots=True)
class Habits:
    """The defaults hold for a frame that no host sent, such as a test's."""

    room: Room = ROOM
    can_stop: bool = True  # a call, or the end of a turn
    has_mute_events: bool = False  # so a way may be waiting when a call ends
    starts_after_compaction: bool = True  # with an event; or else the next call stands for it
    reads_by_shell: bool = False  # it has no tool for that
    # The instruction files that it loads; `@NAME` is what that one imports. None: as each says.
    instructions: tuple[str, ...] | None = None
    # The calls that make it load those of the folder that they touch.
    loads_on: tuple[Lane, ...] = (Lane.READ, Lane.FILE, Lane.COMMAND)
    loads_rules: bool = True  # at the start; those with `paths`, when its tools touch such a file
    own_kinds: tuple[Kind, ...] = ()  # of a project's files, which it brings up by itself
    has_skills: bool = True

    def loading(self, copy: Copy) -> Loading:
        if self.instructions is None:
            return copy.loading
        if set(self.instructions).isdisjoint(copy.names):
            return Loading.NEVER
        return Loading.ON_TOUCH if copy.folder else Loading.AT_START

    def has_use_for(self, way: Way) -> bool:
        if way.kind is Kind.SKILL:
            return self.has_skills
        if way.kind is Kind.CLAUDE_RULE and way.state_trigger and self.loads_rules:
            return False
        return not (way.root.project and way.kind in self.own_kinds)


USUAL = Habits()
