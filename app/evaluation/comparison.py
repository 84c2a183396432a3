"""Several models on the same questions, each as its paired difference from the first."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from app.assistant import Assistant
from app.checkpoint import Checkpoint
from app.evaluation.chats import ChatScores
from app.evaluation.evaluate import Evaluation
from app.evaluation.job import evaluate_file
from app.evaluation.scores import Estimate, bootstrap
from config import files
from config.chat import AssistantSettings, EvaluationSettings, ReplySettings
from config.errors import UserError
from config.preprocessing import Columns

_SCALES: dict[str, Callable[[float], float]] = {"perplexity": lambda bits: 2**bits}


@dataclass(frozen=True)
class Comparison:
    results: dict[str, Evaluation | ChatScores]  # by model, the baseline first
    differences: dict[str, dict[str, Estimate]]
    notes: list[str]

    def to_json(self) -> dict[str, Any]:
        return {
            "models": {name: each.to_json() for name, each in self.results.items()},
            "differences": {
                name: {measure: each._asdict() for measure, each in own.items()}
                for name, own in self.differences.items()
            },
            "notes": self.notes,
        }

    def table(self) -> str:
        lines = [f"{name}\n{each.table()}\n" for name, each in self.results.items()]
        for name, own in self.differences.items():
            lines.append(f"{name} minus {next(iter(self.results))}, paired, with 95% intervals:")
            lines += [
                f"  {measure:14}{value:+9.3f} ({low:+.3f} to {high:+.3f})"
                + ("  no clear difference" if low <= 0 <= high else "")
                for measure, (value, low, high) in own.items()
            ]
        return "\n".join([*lines, *self.notes])


def compare(
    models: Sequence[Path],
    file: Path | None,
    loading: AssistantSettings,
    columns: Columns,
    job: EvaluationSettings,
    settings: ReplySettings,
) -> Comparison:
    if job.sheet or job.rows or job.min_score is not None:
        raise UserError("--sheet, --rows and --min-score are for one MODEL at a time")
    first, *others = checkpoints = {str(e): Checkpoint.open(e, loading.vocab) for e in models}
    if not others:
        raise UserError(f"{first}: is given twice; name another MODEL to compare it with")
    notes = []
    if file is None:
        if not (file := checkpoints[first].folder / files.VALID_TEXT).exists():
            raise UserError(f"{first}: has no validation set; give a FILE to evaluate on")
        notes += [
            f"{name} has another validation set, and may have trained on these; give a FILE"
            for name in others
            if checkpoints[name].held_out() != checkpoints[first].held_out()
        ]
    results: dict[str, Evaluation | ChatScores] = {}
    for name in checkpoints:
        with closing(Assistant.load(Path(name), loading)) as assistant:
            result = evaluate_file(assistant, file, columns, job, settings)
        if isinstance(result, Evaluation | ChatScores):
            results[name] = result
    differences = {name: _differences(results[name], results[first]) for name in others}
    for name in others:
        ours, theirs = (checkpoints[each].vocabulary.fingerprint for each in (name, first))
        if ours != theirs and "perplexity" in differences[name]:
            del differences[name]["perplexity"]
            notes.append(
                f"{name} has another vocabulary than {first}, so their perplexities don't compare; "
                "read bits_per_char"
            )
        if checkpoints[name].vocabulary.word_pieces != checkpoints[first].vocabulary.word_pieces:
            notes.append("a BERT vocabulary is spared case, spaces and unknown characters' bits")
    return Comparison(results, differences, notes)


def _differences(
    one: Evaluation | ChatScores, baseline: Evaluation | ChatScores
) -> dict[str, Estimate]:
    def paired(name: str) -> Estimate:
        scale = _SCALES.get(name, float)
        both = np.hstack([one.ratios[name], baseline.ratios[name]])
        return bootstrap(both, lambda sums: scale(sums[0] / sums[1]) - scale(sums[2] / sums[3]))

    return {name: paired(name) for name in one.ratios}
