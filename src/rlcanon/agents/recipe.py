"""A named agent: its settings, its presets, and how its parts are put together."""

from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass, field, fields
from typing import TYPE_CHECKING, Any

from rlcanon.core.errors import UsageError
from rlcanon.core.settings import Settings

if TYPE_CHECKING:
    from rlcanon.core.spec import Spec
    from rlcanon.networks.blueprint import Blueprint
    from rlcanon.training.agent import Agent

# A preset is tuned for these kinds of task, in this order, and then for an environment's id.
# As a key in a preset, ATARI says whose preprocessing is used: 2013, 2015 or "trpo".
# As a key, DOOM gives the side of ViZDoom's pictures. FROM comes last, for a run with `--from`.
PIXELS, ATARI, DOOM, FROM = "pixels", "atari", "doom", "from"


@dataclass(frozen=True)
class Parts:
    """What a recipe is given to assemble."""

    learner: Any  # the class
    spec: "Spec"
    network: "Blueprint"
    copies: int
    simulated: bool = False  # the environment is stepped from Python
    env: Any = None  # the task's, for a recipe that needs more of it than `step`
    borrowed: Any = None  # gives the saved models and other files that its settings name

    def time_limit(self, settings: Settings) -> int | None:
        """The most steps in an episode, if the user or the environment has said."""
        return settings.max_steps or (self.env.horizon if self.simulated else self.env.max_steps)

    def new_learner(self, settings: Settings, **more: Any) -> Any:
        """Each of the learner's fields is the setting of that name, the spec or the network."""
        offered = vars(settings) | {"spec": self.spec, "network": self.network} | more
        names = offered.keys() & {field.name for field in fields(self.learner)}
        for needed in fields(self.learner):
            if needed.name not in offered and needed.default is needed.default_factory is MISSING:
                raise UsageError(
                    f"{self.learner.__name__} has the field {needed.name}, which is no setting of "
                    f"{type(settings).__name__}. Add one, or pass it to new_learner."
                )
        return self.learner(**{name: offered[name] for name in names})


@dataclass(frozen=True, kw_only=True)
class Recipe:
    name: str
    summary: str
    home: str  # the environment when none is given
    settings: type[Settings]
    learner: str | type  # a class, or its import string
    assemble: Callable[[Any, Parts], "Agent"]
    # From the settings, those given and `borrowed`: settings that follow from those.
    inherits: Callable[..., Mapping[str, Any]] | None = None
    # From the settings and `borrowed`: its own `Task`, and the tasks that its policy knows, among
    # which None is the run's own.
    opens: Callable[..., Any] | None = None
    tasks: Callable[..., list[Any]] | None = None
    presets: Mapping[str, dict[str, Any]]  # each names a budget
    tuned: Mapping[tuple[str, str], dict[str, Any]] = field(default_factory=dict)  # preset, id
    homes: Mapping[str, str] = field(default_factory=dict)  # of presets made for one environment
    actions: tuple[str, ...] = ("continuous", "discrete")
    particular: bool = False  # it needs more of an environment than a kind of action
    recurrent: bool = False  # whether it can train a network with memory
    networks: tuple[str, str, str] = ("mlp", "cnn", "mlp")  # for numbers, pixels, and a Board
    architecture: str = "rlcanon.nn.network:Network"  # the class of the networks that it trains
    network_settings: tuple[
        str, ...
    ] = ()  # beside `hidden` and `activation`, for their constructors
    copies: int = 1  # of a simulator that is known to allow several
