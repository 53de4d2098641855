"""TD3 with a changed loss. It keeps every flag, preset and feature of td3.

rlcanon train examples/huber_td3.py:agent --steps 12000
"""

import dataclasses

import optax

from rlcanon.agents import td3
from rlcanon.learners.td3 import TD3, q


class HuberTD3(TD3):
    def critic_loss(self, critics, steps, targets):
        errors = [q(critic, steps.obs, steps.action) - targets for critic in critics]
        return sum(optax.huber_loss(error).mean() for error in errors)


agent = dataclasses.replace(td3.TD3, name="huber-td3", learner=HuberTD3)
