"""Other tools' files, tables in memory, and files that belong somewhere else."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from leaderboard.creation.answers import template
from leaderboard.creation.runs.options import ScoreOptions
from leaderboard.creation.runs.submission import (
    AlreadyScored,
    SampleAnswers,
    load_submission,
    read_submission,
    sample_cases,
)
from leaderboard.creation.table import SAMPLE_FOLDER, load_table
from leaderboard.errors import InputError
from leaderboard.service.home import open_store
from leaderboard.tables import AmbiguousColumn
from tests.answer_reading import read_answers
from tests.paths import INPUTS, TABLE, VLMEVALKIT

FILES = INPUTS / "sample"
CASES = sample_cases()
CLEAN = {index: f"The kite rose over harbour number {index}." for index in range(12)}
ROWS = [{"index": index, "prediction": text} for index, text in CLEAN.items()]
ASKED = [{"prompt": case.question, "predict": CLEAN[case.index]} for case in CASES]


def refusal(source, cases=CASES, **options):
    with pytest.raises(InputError) as caught:
        read_answers(source, cases, **options)
    return caught.value


@pytest.mark.parametrize(
    "name", ["lmms_eval_samples.jsonl", "inspect_log.json", "arena_hard.jsonl", "llamafactory.jsonl"]
)
def test_other_tools_files_score_as_they_are(name):
    answers = read_answers(FILES / name, CASES)
    assert (answers.texts, answers.warnings) == (CLEAN, ())


@pytest.mark.parametrize(
    ("name", "changes", "notes"),
    [
        ("gemma4_channel.jsonl", {}, ["Reasoning was removed from cases 0, 1 and 2"]),
        ("glm_box.jsonl", {}, ["Reasoning was removed from case 2", "answer tags were removed from cases 0, 1 and 2"]),
        ("end_tokens.jsonl", {2: ""}, ["tokens were removed from cases 0, 1 and 2", "Case 2 is unanswered"]),
        ("error_answers.jsonl", {0: "", 1: ""}, ['"$ERROR$" and "**NETWORK ERROR', "Cases 0 and 1 are unanswered"]),
        (
            "vlmevalkit_stringified.jsonl",
            {index: f"{text}\n\nIt stayed." for index, text in CLEAN.items()} | {0: ""},
            ["printed dict", "Failed to obtain answer", "Case 0 is unanswered"],
        ),
    ],
)
def test_what_is_not_the_answer_is_removed_with_a_note(name, changes, notes):
    answers = read_answers(FILES / name, CASES)
    assert answers.texts == CLEAN | changes
    assert [note in warning for note, warning in zip(notes, answers.warnings, strict=True)] == [True] * len(notes)


def test_one_text_for_most_cases_needs_an_option():
    text = "Request rejected: max_tokens 900 does not fit a context length of 900 tokens."
    error = refusal(FILES / "same_error_everywhere.jsonl")
    assert f'"{text}"' in str(error)
    assert "--allow-identical" in str(error)
    assert "--" not in error.for_page(public=True)
    assert read_answers(FILES / "same_error_everywhere.jsonl", CASES, allow_identical=True).texts[11] == text
    assert "7 of its 12 cases" in str(refusal(CLEAN | dict.fromkeys(range(7), "Sorry.")))
    assert read_answers(CLEAN | dict.fromkeys(range(6), "Sorry."), CASES).warnings == ()
    assert '"$ERROR$"' in str(refusal(dict.fromkeys(CLEAN, "$ERROR$"), allow_identical=True))


def test_questions_settle_which_column_is_the_index():
    assert "another benchmark" in str(refusal(FILES / "index_and_qid.csv"))
    rows = [row | {"qid": 100 + row["index"]} for row in ROWS]
    assert 'could each be "index"' in str(refusal(rows))
    assert read_answers([row | asked for row, asked in zip(rows, ASKED, strict=True)], CASES).texts == CLEAN


def test_an_answer_that_lacks_the_usual_end_of_reasoning_is_doubted():
    answers = read_answers({index: f"Plan.</think>{text}" for index, text in CLEAN.items()} | {4: "Plan, and"}, CASES)
    assert answers.texts == CLEAN | {4: "Plan, and"}
    assert "no end of it is marked in case 4" in answers.warnings[1]


def test_cut_off_answers_are_named():
    finishes = {3: "cut_off", 5: "broken"}
    answers = read_answers([row | {"finish": finishes.get(row["index"], "stop")} for row in ROWS], CASES)
    assert answers.cut_off == (3, 5)
    assert "case 3 was cut off at the output limit" in answers.warnings[0]


@pytest.mark.parametrize("path", ["run.tries.1.said", "run.tries[1].said", "run.tries.-1.said", "run.best.words"])
def test_a_column_may_be_a_path(path):
    rows = [
        {"id": index, "run": {"tries": [{"said": "No."}, {"said": text}], "best": [{"words": [text]}]}}
        for index, text in CLEAN.items()
    ]
    assert read_answers(rows, CASES, column=path).texts == CLEAN
    assert read_answers(rows[0], CASES, column=path, partial=True).texts == {0: CLEAN[0]}
    error = refusal(rows)
    assert isinstance(error, AmbiguousColumn)
    assert error.candidates == ("id", "run.tries.0.said", "run.tries.1.said", "run.best.words")


def test_one_of_several_samples_is_never_picked_unasked():
    rows = [{"doc_id": index, "resps": [[text, "Other."]]} for index, text in CLEAN.items()]
    assert '"resps.0" and "resps.1". Pass --column' in str(refusal(rows))
    assert read_answers(rows, CASES, column="resps.0.0").texts == CLEAN


def test_inspects_own_numbering_gives_way_to_the_questions():
    log = json.loads((FILES / "inspect_log.json").read_bytes())
    for number, sample in enumerate(reversed(log["samples"]), 1):
        sample["id"] = number
    assert read_answers(log, CASES).texts == CLEAN


def test_an_input_checks_the_index_only_where_it_is_the_question():
    shifted = [{"id": case.index + 1, "input": case.question, "target": "", "output": "Yes."} for case in CASES[:2]]
    assert "shifted by one" in str(refusal(shifted, partial=True))
    assert read_answers([row | {"input": f"{row['index']}.png"} for row in ROWS], CASES).warnings == ()


@pytest.mark.parametrize(
    "wrap",
    [
        lambda question: f"<|im_start|>user\n<|vision_start|>{'<|image_pad|>' * 3000}{question}<|im_end|>",
        lambda question: f"USER: {question.replace('.', '. <image 1>', 1)} ASSISTANT:",
        lambda question: [{"role": "system", "content": "Be kind."}, {"role": "user", "content": [{"text": question}]}],
    ],
    ids=range(3),
)
def test_rows_without_an_index_join_by_question(wrap):
    rows = [row | {"prompt": wrap(row["prompt"])} for row in reversed(ASKED)]
    assert read_answers(rows, CASES).texts == CLEAN
    assert read_answers([row | {"id": f"chat-{at}x"} for at, row in enumerate(rows)], CASES).texts == CLEAN


def test_a_join_by_question_leaves_no_doubt():
    longer = [replace(CASES[0], question=f"{CASES[1].question} And rhyme."), *CASES[1:]]
    assert read_answers([ASKED[0] | {"prompt": longer[0].question}, *ASKED[1:]], longer).texts == CLEAN
    shared = [replace(CASES[0], question=CASES[1].question), *CASES[1:]]
    assert "the question of cases 0 and 1" in str(refusal(ASKED[1:], shared, partial=True))
    assert "the question of no case" in str(refusal([*ASKED[1:], {"prompt": "Why?", "predict": "So."}]))
    assert "no row has an index or a question" in str(refusal([row | {"prompt": ""} for row in ASKED]))
    assert "case 0 is repeated" in str(refusal(ASKED * 50))
    assert "another benchmark" in str(refusal([{"prompt": "Why?", "predict": "So."}]))
    assert list(read_answers(ASKED, CASES[:11], ignore=[11]).texts) == list(range(11))


FRAME = pd.DataFrame(ROWS)


@pytest.mark.parametrize(
    "source",
    [
        CLEAN,
        {np.int64(index): text for index, text in CLEAN.items()},
        ROWS,
        [("index", "prediction"), *CLEAN.items()],
        list(FRAME.rename(columns={"index": "id"}).itertuples(index=False)),
        FRAME.to_dict("list"),
        FRAME.iloc[::-1].assign(image=[object()] * 12),
        FRAME.set_index("index"),
        FRAME["prediction"],
        pd.DataFrame(ASKED[::-1]),
    ],
    ids=range(10),
)
def test_tables_in_memory(source):
    answers, _ = load_submission(open_store(), source, ScoreOptions(dataset="sample"))
    assert (answers.texts, answers.warnings) == (CLEAN, ())


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA])
def test_a_missing_value_is_unanswered(missing):
    assert read_answers(pd.DataFrame([ROWS[0] | {"prediction": missing}, *ROWS[1:]]), CASES).texts == CLEAN | {0: ""}


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (FRAME[["prediction"]], 'The DataFrame: no column is named "index"'),
        (list(CLEAN.values()), "entry 1 is not"),
        ({1: "a", "1": "b"}, "repeated"),
        (CLEAN | {0: object()}, "a list or an object"),
        ([], "no rows"),
        (iter(ROWS), "not a table"),
        (None, "not a table"),
    ],
    ids=range(7),
)
def test_other_objects_are_refused(source, cause):
    assert cause in str(refusal(source))


def test_parquet(tmp_path):
    frames = [FRAME.assign(image=[b"\xff"] * 12), FRAME[["prediction"]].rename_axis("index")]
    for frame in [*frames, pd.read_json(FILES / "lmms_eval_samples.jsonl", lines=True)]:
        frame.to_parquet(tmp_path / "answers")
        assert read_answers(tmp_path / "answers", CASES).texts == CLEAN


def test_answers_are_limited_in_total():
    cases = [replace(CASES[0], index=index) for index in range(300)]
    assert "more than 25 MB in all" in str(refusal({index: f"{index}{'語' * 30_000}" for index in range(300)}, cases))


@pytest.mark.parametrize("dataset", [TABLE, None])
def test_the_samples_answers_are_recognised_even_before_a_download(dataset):
    filled = [json.loads(line) | row for line, row in zip(template(CASES).splitlines(), ROWS, strict=True)]
    for source in (filled, SAMPLE_FOLDER / "careful.jsonl", FILES / "llamafactory.jsonl"):
        with pytest.raises(SampleAnswers, match="--dataset sample"):
            load_submission(open_store(), source, ScoreOptions(dataset=dataset, partial=True))
        assert (
            len(load_submission(open_store(), source, ScoreOptions(dataset=SAMPLE_FOLDER / "cases.jsonl"))[0].texts)
            == 12
        )


def test_a_file_with_just_the_samples_indexes_is_doubted():
    table = load_table(TABLE)
    larger = replace(table, cases=(*table.cases, replace(table.cases[0], index=12)))
    with pytest.raises(InputError, match=r"--dataset sample.*--partial"):
        read_submission(ROWS, larger, ScoreOptions())
    assert "may be the sample’s answers" in read_submission(ROWS, larger, ScoreOptions(partial=True)).warnings[-1]


def test_a_score_file_is_told_that_importing_is_free():
    file, table = VLMEVALKIT / "SynthVLM_Creation_MMBench_score.tsv", load_table(TABLE)
    assert "Importing it is free" in read_submission(file, table, ScoreOptions()).warnings[0]
    with pytest.raises(AlreadyScored):
        read_submission(file, table, ScoreOptions(), refuse_scored=True)
