"""An export acts as `act` does, on raw observations."""

import copy
import dataclasses
import functools
import io
import json
import re
import subprocess
import sys
from pathlib import Path

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import onnxruntime
import pytest
from gymnasium import spaces
from gymnasium.vector.utils import concatenate, create_empty_array
from helpers import ROOT, task, train
from PIL import Image

import rlcanon
from rlcanon import agents
from rlcanon.core import trees
from rlcanon.core.actions import Choices
from rlcanon.core.features import Inputs
from rlcanon.core.records import Obs
from rlcanon.core.spec import Spec
from rlcanon.envs import atari, doom
from rlcanon.networks import NETWORKS, POLICY
from rlcanon.networks.action_conditional import Predictor
from rlcanon.networks.blueprint import Blueprint
from rlcanon.policies import file
from rlcanon.policies.forecasting import Design
from rlcanon.policies.foreseeing import Foreseeing
from rlcanon.policies.kinds import Centred, Clipped, Greedy, Stacked, Standardised, layers
from rlcanon.policies.multitask import Student
from rlcanon.policies.trained import Origin

FIXTURES = ROOT / "tests/fixtures/format-1"
RESIDUAL = f"{ROOT}/examples/custom_network.py:Residual"
ORIGIN = Origin("td3", "Pendulum-v1", [], [], None, None)
VECTOR = spaces.Box(-3, 3, (5,))
BOUNDED = spaces.Box(np.float32([0, -5]), np.float32([1, -2]))
NESTED = spaces.Dict(
    picture=spaces.Box(0, 255, (9, 7), np.uint8),
    body=spaces.Dict(
        mode=spaces.Discrete(3, start=-1),
        joints=spaces.Box(990, 1010, (2, 3), np.float64),
        heat=spaces.Box(0, 1, ()),
    ),
    rest=spaces.Tuple([spaces.MultiDiscrete([2, 4], start=[5, -2]), spaces.MultiBinary(3)]),
)
REFUSED = {"e2c": "planner", "ddm": "planner", "mfec": "hash", "interactive-control": "solves"}


class Counting(rlcanon.Network):
    """Its memory starts away from zero, and holds a number too large for a float."""

    recurrent = True
    cell: eqx.nn.GRUCell
    train: eqx.nn.Linear  # the name of a method of PyTorch's modules

    def __init__(self, inputs, outputs, key):
        self.cell = eqx.nn.GRUCell(inputs.size, 6, key=key)
        self.train = eqx.nn.Linear(6, outputs, key=key)

    def start(self, batch):
        return {"state": jnp.ones((batch, 6)), "count": jnp.full((batch, 1), -(2**30) - 1)}

    def step(self, memory, features):
        state = jax.vmap(self.cell)(features.flat(), memory["state"])
        outputs = jax.vmap(self.train)(state) + memory["count"] % 3 / 3
        return {"state": state, "count": memory["count"] + 1}, outputs


class Exotic(rlcanon.Network):
    weight: jax.Array

    def __init__(self, inputs, outputs, key):
        self.weight = jnp.ones((inputs.size, outputs))

    def __call__(self, features):
        return jax.lax.lgamma(features.flat() @ self.weight)


class Lucky(Exotic):
    def start(self, batch):
        return jax.random.split(jax.random.key(0), batch)


def built(observations, actions, network="mlp", kind=Greedy, masked=False, frames=1, origin=ORIGIN):
    """With weights from NumPy, and statistics that matter."""
    spec, rng = Spec.of(observations, actions, masked), np.random.default_rng(0)
    blueprint, inputs = Blueprint.of(network, hidden=(16, 8)), Inputs.of(spec.observations)

    def draw(leaf):
        if leaf.ndim < 2 or not leaf.size:
            return rng.uniform(0.01, 0.1, leaf.shape).astype(np.float32)
        return rng.normal(0, (leaf.shape[-1] / leaf.size) ** 0.5, leaf.shape).astype(np.float32)

    shapes = jax.eval_shape(lambda: kind.new(spec, blueprint, jax.random.key(0), frames))
    policy = jax.tree.map(draw, shapes)
    policy = Stacked(policy, inputs, frames) if frames > 1 else policy
    means = tuple(rng.random(shape, np.float32) for shape in inputs.images)
    policy = Centred(policy, means, (np.float32(2),) * len(means))
    mean, deviation = rng.uniform(0.5, 1.5, (2, inputs.vector)).astype(np.float32)
    if observations is NESTED:
        mean[1:7] += 1000
    return rlcanon.TrainedPolicy(Standardised(policy, mean / 1.001, deviation), spec, origin)


CASES = {
    "dense": lambda: built(VECTOR, BOUNDED),
    "convolutional": lambda: built(spaces.Box(0, 255, (3, 20, 14), np.uint8), BOUNDED, "cnn"),
    "recurrent": lambda: built(VECTOR, BOUNDED, "lstm", Clipped),
    "nested": lambda: built(NESTED, spaces.Box(0.1, 0.3, (2, 2), np.float64), kind=Clipped),
    "masked": lambda: built(spaces.Discrete(9), spaces.Discrete(4, start=-1), masked=True),
    "stacked": lambda: built(spaces.Box(0, 1, (8, 6, 2)), BOUNDED, frames=3),
    "own network": lambda: built(VECTOR, spaces.Box(-1, 1, ()), RESIDUAL),
    "own memory": lambda: built(VECTOR, BOUNDED, Counting),
    "choices": lambda: built(
        VECTOR, spaces.MultiDiscrete([[2, 3]], np.int8, start=[[7, -3]]), masked=True
    ),
    "wide": lambda: built(VECTOR, spaces.Box(0, 40, (3,))),
    "bits": lambda: built(VECTOR, spaces.MultiBinary(4)),
    "whole numbers": lambda: built(VECTOR, spaces.Box(-9, 20, (2,), np.int16)),
    "board": lambda: built(rlcanon.Board((3, 4), 5), spaces.Discrete(4), "pairs"),
}


@functools.cache
def case(name):
    return CASES[name]()


def as_onnx(policy):
    session = onnxruntime.InferenceSession(rlcanon.export(policy, "policy.onnx"))
    shapes = {each.name: each.shape for each in session.get_inputs()}

    def step(observation, mask, memory):
        named = jax.tree.leaves_with_path({"observation": observation})
        given = {jax.tree_util.keystr(path, simple=True, separator="."): x for path, x in named}
        if "memory" in shapes:
            fresh = np.zeros((len(named[0][1]), shapes["memory"][1]), np.float32)
            given["memory"] = fresh if memory is None else memory
        return [*session.run(None, given | ({} if mask is None else {"mask": mask})), None][:2]

    return step


def as_torch(policy):
    pytest.importorskip("torch")
    module = policy.to_torch()

    def step(observation, mask, memory):
        result = module(observation, mask=mask, memory=memory)
        action, memory = result if isinstance(result, tuple) else (result, None)
        return action.detach().numpy(), memory

    return step


def assert_agrees(policy, target, episodes=10, length=10):
    """The episodes are one batch for the export, and played one by one by `act`."""
    step, rng, actions = target(policy), np.random.default_rng(1), policy.spec.actions
    space = copy.deepcopy(policy.spec.observations.space)
    space.seed(0)
    seen = [[space.sample() for _ in range(episodes)] for _ in range(length)]
    masks = [None] * length
    if policy.spec.masked:
        masks = rng.random((length, episodes, actions.outputs)) < 0.5
        for offset, count in zip(actions.offsets, actions.counts, strict=True):
            masks[..., offset + count - 1] |= ~masks[..., offset : offset + count].any(-1)
    found, memory = [], None
    for now, mask in zip(seen, masks, strict=True):
        batch = concatenate(space, now, create_empty_array(space, episodes))
        action, memory = step(batch, mask, memory)
        assert (action.dtype, action.shape) == (actions.space.dtype, (episodes, *actions.shape))
        found.append(action)
    for episode in range(episodes):
        policy.reset()
        for now, mask, action in zip(seen, masks, found, strict=True):
            expected = policy.act(now[episode], None if mask is None else mask[episode])
            np.testing.assert_allclose(action[episode], expected, rtol=0, atol=1e-5)
            assert actions.space.contains(action[episode, ...])
    return np.array(found)


both_targets = pytest.mark.parametrize("target", [as_onnx, as_torch])


@both_targets
@pytest.mark.parametrize("name", CASES)
def test_an_export_agrees_with_act_on_100_observations(name, target):
    actions = assert_agrees(case(name), target)
    kinds = len(np.unique(actions.reshape(100, -1), axis=0))
    assert kinds > (1 if isinstance(case(name).spec.actions, Choices) else 9)


@both_targets
def test_a_policy_that_knows_the_rules_of_2048(target):
    assert_agrees(rlcanon.load("pretrained/2048"), target)


@pytest.mark.slow
@both_targets
@pytest.mark.parametrize("name", [name for name in NETWORKS if NETWORKS[name].role == POLICY])
def test_every_policy_network_of_the_catalogue(name, target):
    entry = NETWORKS[name]
    parts = [spaces.Box(0, 1, shape) for shape in entry.images]
    parts += [spaces.Box(-1, 1, (entry.vector,))] * bool(entry.vector)
    if name.startswith(("pairs", "n-tuple")):
        parts = [rlcanon.Board((4, 4), 6)]
    if name.startswith(("mazebase", "memnn")):
        parts = [rlcanon.Items(6, 3, 10, 2)]
    policy = built(spaces.Tuple(parts), spaces.Box(-1, 1, (entry.outputs,)), name)
    assert_agrees(policy, target, episodes=2, length=2)


@pytest.mark.slow
@both_targets
@pytest.mark.parametrize("agent", agents.AGENTS)
def test_every_agent_is_exported_or_refused_with_its_reason(agent, target):
    if target is as_torch:
        pytest.importorskip("torch")
    demos = {"demos": "pretrained/pendulum-demos"} if agent in ("gail", "bc") else {}
    policy = train(agent, task(agent), eval_episodes=0, **demos).policy
    if agent in REFUSED:
        with pytest.raises(rlcanon.UsageError, match=f"cannot be exported: .*{REFUSED[agent]}"):
            target(policy)
    else:
        assert_agrees(policy, target)


def test_each_row_of_memory_restarts_by_itself():
    step, seen = as_onnx(case("own memory")), np.ones((2, 5), np.float32)
    first, memory = step(seen, None, None)
    memory[0] = 0
    second, _ = step(seen, None, memory)
    assert np.array_equal(second[0], first[0])
    assert not np.allclose(second[1], first[1], atol=1e-3)


def test_the_command_writes_a_file_that_runs_without_jax(rlcanon_command):
    status, out, _ = rlcanon_command(
        "export", "--model", FIXTURES / "td3/001", "--output", "new/policy.onnx", "--json"
    )
    assert status == 0
    assert json.loads(out) == {
        "path": "new/policy.onnx",
        "inputs": [{"name": "observation", "dtype": "float32", "shape": ["batch", 3]}],
        "outputs": [{"name": "action", "dtype": "float32", "shape": ["batch", 1]}],
    }
    recorded = json.loads((FIXTURES / "td3/001/actions.json").read_text())
    script = f"""
import sys
sys.modules["jax"] = sys.modules["rlcanon"] = None
import numpy, onnxruntime
session = onnxruntime.InferenceSession("new/policy.onnx")
print(session.run(None, {{"observation": numpy.float32({recorded["observations"]})}})[0].tolist())
"""
    printed = subprocess.check_output([sys.executable, "-c", script])
    np.testing.assert_allclose(json.loads(printed), recorded["actions"], atol=1e-5)


def test_the_command_needs_a_network_named_but_no_environment(rlcanon_command):
    origin = Origin("td3", "gone.py:Env", [], ["gone.py:Wrapper"], None, None)
    policy = built(VECTOR, BOUNDED, RESIDUAL, origin=origin)
    file.save(Path("own.safetensors"), policy.policy, policy.spec, origin)
    status, _, err = rlcanon_command("export", "--model", "own.safetensors")
    assert status == 2
    assert "--network" in err and "--env" not in err
    status, out, _ = rlcanon_command("export", "--model", "own.safetensors", "--network", RESIDUAL)
    assert status == 0
    assert "after the wrappers gone.py:Wrapper" in out
    assert Path("own.onnx").exists()


def test_the_command_exports_the_task_that_is_asked_for(rlcanon_command):
    shared = built(VECTOR, spaces.Discrete(5), kind=Student)
    specs = [Spec.of(VECTOR, spaces.Discrete(count)) for count in (2, 3)]
    tasks = [ORIGIN.task(spec) | {"env": f"Game{n}-v0"} for n, spec in enumerate(specs, 1)]
    student = dataclasses.replace(layers(shared.policy)[-1], slots=((0, 1), (1, 0, 4)))
    origin = dataclasses.replace(ORIGIN, tasks=tasks)
    file.save(Path("both.safetensors"), student, shared.spec, origin)
    seen = np.random.default_rng(0).normal(0, 9, (100, 5)).astype(np.float32)
    played = set()
    for words, number in (([], 1), (["--task", 2], 2), (["--env", "Game2-v0"], 2)):
        assert rlcanon_command("export", "--model", "both.safetensors", *words)[0] == 0
        (actions,) = onnxruntime.InferenceSession("both.onnx").run(None, {"observation": seen})
        policy = rlcanon.load("both.safetensors", task=number)
        assert actions.tolist() == [policy.act(observation) for observation in seen]
        played.add(tuple(actions))
    assert len(played) == 2


def test_the_manuals_examples_run():
    pytest.importorskip("torch")
    rlcanon.export("pretrained/pendulum", "policy.onnx")
    names = {}
    page = (ROOT / "docs/export.md").read_text("utf-8")
    for block in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(block, names)
    assert names["total"] > -400
    assert all(weight.grad is not None for weight in names["module"].parameters())


def test_the_manuals_pictures_are_those_of_the_wrappers():
    page = (ROOT / "docs/export.md").read_text("utf-8")
    screen = np.random.default_rng(0).integers(256, size=(210, 160, 3), dtype=np.uint8)
    expected = {f"atari:{paper}": atari.shrink(screen, paper) for paper in atari.SHAPES}
    expected["doom:64"] = doom.shrink({"screen": screen}, 64)["screen"]
    for wrapper, picture in expected.items():
        recipe = re.search(rf"\| `{wrapper}` \|.*`(image\..*)` \|", page)[1]
        made = eval(recipe, {"image": Image.fromarray(screen), "Image": Image})
        assert np.array_equal(made, picture), wrapper


def test_inputs_come_in_a_fixed_order():
    policy = built(NESTED, spaces.Discrete(3), "lstm", masked=True)
    session = onnxruntime.InferenceSession(rlcanon.export(policy, "policy.onnx"))
    parts = "body.heat", "body.joints", "body.mode", "picture", "rest.0", "rest.1"
    names = [*(f"observation.{part}" for part in parts), "mask", "memory"]
    assert [each.name for each in session.get_inputs()] == names
    assert [each.name for each in session.get_outputs()] == ["action", "next_memory"]


@pytest.mark.parametrize(
    ("policy", "reason"),
    [
        (lambda: built(VECTOR, BOUNDED, Exotic), "primitive lgamma"),
        (lambda: built(VECTOR, BOUNDED, Lucky), "random numbers"),
        (lambda: rlcanon.load("pretrained/2048", search_depth=2), "searches 2 moves ahead"),
        (
            lambda: built(spaces.Dict({"a.b": VECTOR, "a": spaces.Dict(b=VECTOR)}), BOUNDED),
            "both observation.a.b",
        ),
    ],
)
def test_a_refusal_gives_its_reason_and_leaves_the_old_file(policy, reason):
    Path("policy.onnx").write_text("old")
    with pytest.raises(rlcanon.UsageError, match=f"cannot be exported: .*{reason}"):
        rlcanon.export(policy(), "policy.onnx")
    assert [path.read_text() for path in Path().iterdir()] == ["old"]


def test_only_an_onnx_file_is_written():
    with pytest.raises(rlcanon.UsageError, match=r"ends in \.onnx"):
        rlcanon.export(case("dense"), "policy.safetensors")


def test_a_missing_package_is_named(monkeypatch):
    for module, package in (("onnx_file", "onnxruntime"), ("torch_module", "torch")):
        monkeypatch.delitem(sys.modules, f"rlcanon.portable.{module}", raising=False)
        monkeypatch.delattr(f"rlcanon.portable.{module}", raising=False)
        monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(rlcanon.UsageError, match=r'pip install "\.\[export\]"'):
        rlcanon.export(case("dense"), "policy.onnx")
    with pytest.raises(rlcanon.UsageError, match="pip install torch"):
        case("dense").to_torch()


@pytest.mark.parametrize("name", ["dense", "convolutional"])
def test_a_module_has_the_weights_as_parameters_and_jaxs_gradients(name):
    pytest.importorskip("torch")
    policy = case(name)
    module, seen = policy.to_torch(), policy.spec.observations.space.sample()[None]
    assert sum(weight.numel() for weight in module.parameters()) == policy.parameter_count

    def total(whole):
        obs = Obs((seen,), None, jnp.zeros(1)).encoded(policy.spec)
        return policy.spec.actions.unpack(whole((), obs, None)[1][0], jnp).sum()

    expected = trees.named(jax.jit(jax.grad(total))(policy.policy))
    assert module.state_dict().keys() == expected.keys()
    module(seen).sum().backward()
    for path, weight in module.named_parameters():
        np.testing.assert_allclose(weight.grad, expected[path], atol=1e-5)


def test_a_discrete_module_learns_through_its_outputs_and_is_saved_whole():
    torch = pytest.importorskip("torch")
    module, seen = case("masked").to_torch(), torch.arange(9)
    assert torch.equal(module.outputs(seen).argmax(1) - 1, module(seen))
    optimiser, wanted = torch.optim.Adam(module.parameters(), 0.03), seen % 4
    for _ in range(60):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(module.outputs(seen), wanted).backward()
        optimiser.step()
    torch.save(module, saved := io.BytesIO())
    again = torch.load(io.BytesIO(saved.getvalue()), weights_only=False)
    assert torch.equal(again(seen), wanted - 1)


def test_a_policy_that_notes_its_own_actions_has_outputs():
    pytest.importorskip("torch")
    acting = built(spaces.Box(0, 1, (16, 16, 1)), spaces.Discrete(4), frames=2)
    design = Design(
        Blueprint.of("predictor", Predictor, hidden=(2,)), (16, 16, 1), acting.spec.actions, 2, True
    )
    shapes = jax.eval_shape(design.build, jax.random.key(0))
    whole = Foreseeing(acting.policy, jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), shapes))
    module = rlcanon.TrainedPolicy(whole, acting.spec, ORIGIN).to_torch()
    first, second = np.random.default_rng(0).random((2, 20, 16, 16, 1), np.float32)
    memory = module(first)[1]
    assert module.outputs(second, memory).argmax(1).equal(module(second, memory=memory)[0])


def test_a_module_names_what_does_not_fit():
    torch = pytest.importorskip("torch")
    with pytest.raises(rlcanon.UsageError, match=r"shape \[5\], not \[batch, 5\]"):
        case("dense").to_torch()(torch.zeros(5))
    with pytest.raises(rlcanon.UsageError, match=r"no observation\.body\.heat"):
        case("nested").to_torch()({})
