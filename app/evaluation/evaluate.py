"""Scoring replies against reference answers, beside simple baselines."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from app.assistant import Assistant
from app.evaluation.baselines import nearest_answers, random_answers
from app.evaluation.likelihood import answer_bits
from app.evaluation.overlap import rouge_l
from app.evaluation.scores import Estimate, Ratios, Said, bootstrap, in_percent, score_replies
from app.evaluation.topic import on_topic
from app.reply import Exchange, Reply
from config import files
from config.chat import MAX_MESSAGE, ReplySettings
from config.errors import UserError
from config.preprocessing import Columns
from config.settings import changed
from data_preprocess.ledger import Ledger
from data_preprocess.plain import without_controls
from data_preprocess.readers import find_sources, read_all


@dataclass(frozen=True)
class Evaluation:
    questions: int
    bits_per_char: Estimate
    perplexity: Estimate
    rows: dict[str, dict[str, Estimate | float]]
    by_question: list[dict[str, Any]] = field(default_factory=list)
    ratios: Ratios = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        def flat(scores: dict[str, Estimate | float]) -> dict[str, Any]:
            intervals = {
                name: each[1:] for name, each in scores.items() if isinstance(each, Estimate)
            }
            values = {
                name: each.value if isinstance(each, Estimate) else each
                for name, each in scores.items()
            }
            return {**values, "intervals": intervals}

        overall = flat({"bits_per_char": self.bits_per_char, "perplexity": self.perplexity})
        return {
            "questions": self.questions,
            **overall,
            "rows": {name: flat(row) for name, row in self.rows.items()},
        }

    def table(self) -> str:
        def shown(score: Estimate | float | None, digits: int = 1) -> str:
            if isinstance(score, Estimate):
                return f"{score.value:.{digits}f} ({score.low:.{digits}f}-{score.high:.{digits}f})"
            return "-" if score is None else f"{score:.{digits}f}"

        measures = list(dict.fromkeys(name for row in self.rows.values() for name in row))
        cells = [
            ["", *measures],
            *(
                [name, *(shown(row.get(each)) for each in measures)]
                for name, row in self.rows.items()
            ),
        ]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        head = (
            f"{self.questions} questions; bits_per_char {shown(self.bits_per_char, 3)}, "
            f"perplexity {shown(self.perplexity)}; percent, with 95% intervals:"
        )
        return "\n".join(
            [head, *("  ".join(map(str.ljust, line, widths)).rstrip() for line in cells)]
        )


def read_cases(
    file: Path | None, checkpoint: Path, columns: Columns, limit: int
) -> list[list[str]]:
    """Each dialogue's first exchange, as the file has it: the references are not cleaned."""
    path = checkpoint / files.VALID_TEXT if file is None else file
    if file is None and not path.exists():
        raise UserError(f"{checkpoint}: has no validation set; give a FILE to evaluate on")
    ledger = Ledger()
    pairs = (
        [without_controls(turn).strip() for turn in each.turns[:2]]
        for each in read_all(find_sources([path], ledger), columns, ledger)
    )
    cases = [
        pair
        for pair in pairs
        if len(pair) == 2 and 0 < len(pair[0]) <= MAX_MESSAGE and len(pair[1]) > 1
    ]
    if not cases:
        raise UserError(f"{path}: holds no question with an answer to evaluate on")
    return cases if len(cases) <= limit else random.Random(0).sample(cases, limit)


def evaluate(
    assistant: Assistant, cases: Sequence[list[str]], settings: ReplySettings
) -> Evaluation:
    assistant = assistant.without_held_out()
    questions, references = zip(*cases, strict=True)
    seed = 0 if settings.seed is None else settings.seed
    vocabulary, index = assistant.checkpoint.vocabulary, assistant.checkpoint.index
    scored = tqdm(cases, "scoring", disable=None)
    costs = np.array(
        [(*answer_bits(each, assistant.engine, vocabulary), len(each[1])) for each in scored]
    )

    def replies(name: str, **changes: object) -> list[Reply]:
        chats: list[tuple[str, list[Exchange]]] = [(each, []) for each in questions]
        written = assistant.reply_all(chats, changed(settings, {"seed": seed, **changes}))
        return list(tqdm(written, name, len(chats), disable=None))

    said: dict[str, list[Said]] = {}
    if index is not None:
        said["random_answer"] = [
            Said(each, True, [each]) for each in random_answers(index, len(cases), seed)
        ]
        said["nearest_record"] = [
            Said(each, True, [each]) for each in nearest_answers(index, questions)
        ]
    shown = replies("raw model", raw=True)
    said["raw_model"] = list(map(Said, own_words := [each.answer for each in shown]))
    if not settings.raw:
        lead_in = assistant.messages.text("similar_case") + "\n"
        forced, shown = replies("answering all", min_confidence=0), replies("assistant")
        said["assistant_answering_all"] = [_said(each, lead_in) for each in forced]
        said["assistant"] = [_said(each, lead_in) for each in shown]
    return Evaluation(
        len(cases),
        bootstrap(costs, lambda total: total[0] / total[2]),
        bootstrap(costs, lambda total: 2 ** (total[0] / total[1])),
        {
            name: score_replies(questions, each, references, name == "assistant")
            for name, each in said.items()
        },
        [
            {"question": each.question, "reference": reference}
            | {name: getattr(each, name) for name in ("kind", "confidence", "answer")}
            for each, reference in zip(shown, references, strict=True)
        ],
        {
            "bits_per_char": costs[:, [0, 2]],
            "perplexity": costs[:, :2],
            "answered": in_percent([each.kind == "answer" for each in shown]),
            "raw_on_topic": in_percent(on_topic(questions, own_words, references).tolist()),
            "raw_rouge_l": in_percent(list(map(rouge_l, own_words, references))),
        },
    )


def _said(reply: Reply, lead_in: str) -> Said:
    sources = [each.answer for each in reply.sources]
    return Said(reply.answer.replace(lead_in, ""), reply.kind == "answer", sources)
