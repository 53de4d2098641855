"""OpenAI-ES in evosax, on gymnax's MountainCar, with ten generations to a compiled call."""

import time

import jax
import optax
from evosax.algorithms import Open_ES
from evosax.problems import MLP, GymnaxProblem
from protocol import answer, job

policy = MLP(layer_sizes=(*job.hidden, 3), output_fn=lambda logits, key: logits.argmax())
problem = GymnaxProblem(job.env, policy, num_rollouts=job.episodes_per_member)
key = jax.random.key(job.seed)
solution = problem.sample(key)
strategy = Open_ES(
    job.population,
    solution,
    optimizer=optax.adam(job.learning_rate),
    std_schedule=optax.constant_schedule(job.noise),
)
settings = strategy.default_params


def generation(states, key):
    search, statistics = states
    ask, play, tell = jax.random.split(key, 3)
    members, search = strategy.ask(ask, search, settings)
    returns, statistics, _ = problem.eval(play, members, statistics)
    return (strategy.tell(tell, members, -returns, search, settings)[0], statistics), None


@jax.jit
def advance(states, key):
    return jax.lax.scan(generation, states, jax.random.split(key, 10))[0]


states = jax.block_until_ready(
    advance((strategy.init(key, solution, settings), problem.init(key)), key)
)
began = time.perf_counter()
for call in range(job.generations // 10):
    states = jax.block_until_ready(advance(states, jax.random.key(call)))
steps = job.generations * job.population * job.episodes_per_member * problem.episode_length
answer(step_seconds=(time.perf_counter() - began) / steps)
