"""A checkpoint with its running engine."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from app.checkpoint import Checkpoint
from app.engine.engine import Engine
from app.reply import Exchange
from config.chat import AssistantSettings
from config.errors import UserError
from vocab.frame import frame_prompt


@dataclass(frozen=True)
class Model:
    checkpoint: Checkpoint
    engine: Engine

    def prompt(self, question: str, history: Sequence[Exchange], room: int) -> list[int]:
        """It leaves `room` for the reply, or half of the model's positions if that is less."""
        vocabulary, positions = self.checkpoint.vocabulary, self.engine.positions
        earlier = history if self.checkpoint.multi_turn else []
        turns = [*(turn for each in earlier for turn in (each.question, each.answer)), question]
        limit = positions - min(room, positions // 2)
        return frame_prompt([vocabulary.encode(turn) for turn in turns], vocabulary, limit)


def open_checkpoint(model: Path | None, settings: AssistantSettings) -> Checkpoint | None:
    if model is None and settings.needs_model:
        raise UserError("give a MODEL, or --knowledge or --handbook to answer without one")
    return None if model is None else Checkpoint.open(model, settings.vocab)


def needed(model: Model | None) -> Model:
    if model is None:
        raise UserError("--writing free, --raw and scoring against answers need a MODEL; give one")
    return model
