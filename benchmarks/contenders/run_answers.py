"""The commands that must answer at once, each as a whole process."""

from protocol import answer, command

WORDS = (
    "--help",
    "train td3 --help",
    *(f"list {kind}" for kind in ("agents", "envs", "networks", "studies", "models")),
)

answer(answers={words: command(*words.split())[0] for words in WORDS})
