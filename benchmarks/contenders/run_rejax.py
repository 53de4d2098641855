"""TD3 in rejax, on gymnax's Pendulum."""

import time

import jax
import rejax
from protocol import CHECK_EVERY, Race, answer, job

agent = rejax.TD3.create(
    env=job.env,
    total_timesteps=CHECK_EVERY,
    eval_freq=CHECK_EVERY,
    skip_initial_evaluation=True,
    num_envs=1,
    batch_size=job.batch_size,
    learning_rate=job.learning_rate,
    gamma=job.discount,
    polyak=1 - job.tau,
    fill_buffer=job.warmup_steps,
    buffer_size=job.replay_size,
    # rejax gives its noise in the action's own units, and Pendulum's torque reaches 2.
    exploration_noise=0.2,
    target_noise=0.4,
    target_noise_clip=1.0,
    actor_kwargs={"activation": "relu"},
    critic_kwargs={"activation": "relu"},
)
widths = {"hidden_layer_sizes": tuple(job.hidden)}
agent = agent.replace(
    actor=agent.actor.clone(**widths),
    critic=agent.critic.clone(**widths),
    eval_callback=lambda *_: (),
)
advance = jax.jit(lambda state: agent.train(train_state=state)[0])
forward = jax.jit(agent.actor.apply)


def act(observations):
    return forward(state.actor_ts.params, observations)


state = jax.jit(agent.init_state)(jax.random.PRNGKey(job.seed))
while state.global_step < job.warmup_steps + CHECK_EVERY:
    state = advance(state)

if job.measure == "solve":
    race = Race()
    while not race.won(act, int(state.global_step)):
        state = advance(state)
else:
    began, before = time.perf_counter(), int(state.global_step)
    while state.global_step < job.steps:
        state = advance(state)
    answer(step_seconds=(time.perf_counter() - began) / (job.steps - before))
