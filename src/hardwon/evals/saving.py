"""Write an evaluation to a file, as JSON to compare later or as JUnit XML for CI, and read the JSON back."""

import json
import re
from dataclasses import asdict
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from pydantic import TypeAdapter

from hardwon.files.output import replacing
from hardwon.files.text import FilePath, read_text
from hardwon.records.errors import InputError
from hardwon.records.evaluations import CaseResult, Evaluation, GateResult

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def save_evaluation(evaluation: Evaluation, file: FilePath) -> None:
    with replacing(Path(file)) as output:
        json.dump(asdict(evaluation) | {"at": evaluation.at.isoformat()}, output, indent=1, default=str)


def read_evaluation(file: FilePath) -> Evaluation:
    path = Path(file)
    text = read_text(path)
    try:
        return TypeAdapter(Evaluation).validate_python(json.loads(text))
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path.name} is not a saved evaluation. Make one with: hardwon eval APP --save FILE"
        ) from error


def save_junit(evaluation: Evaluation, file: FilePath, gate: GateResult | None = None) -> None:
    """One test a case, and one for a comparison with a baseline.

    A case fails if any try did, and is otherwise an error if any could not be graded.
    """
    suite = Element("testsuite", name=_xml(evaluation.agent), timestamp=f"{evaluation.at:%Y-%m-%dT%H:%M:%S}")
    for case in evaluation.cases:
        seconds = f"{sum(run.seconds for run in case.runs):.3f}"
        test = SubElement(suite, "testcase", classname=_xml(evaluation.agent), name=_xml(case.id), time=seconds)
        if problems := problems_of(case):
            kind = "failure" if any(run.failures for run in case.runs) else "error"
            SubElement(test, kind, message=_xml(problems[0])).text = _xml("\n".join(problems))
    if gate and gate.comparison:
        test = SubElement(suite, "testcase", classname=_xml(evaluation.agent), name="no worse than the baseline")
        if gate.comparison.finding == "worse":
            SubElement(test, "failure", message=" ".join(gate.reasons)).text = _xml(
                "\n".join(gate.comparison.regressed)
            )
    for name, path in (("tests", "testcase"), ("failures", "*/failure"), ("errors", "*/error")):
        suite.set(name, str(len(suite.findall(path))))
    suite.set("time", f"{evaluation.seconds:.3f}")
    suites = Element("testsuites")
    suites.append(suite)
    indent(suites)
    with replacing(Path(file)) as output:
        output.write(f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(suites, encoding="unicode")}\n')


def problems_of(case: CaseResult) -> list[str]:
    """Each distinct failure or error of its tries."""
    failures = [failure for run in case.runs for failure in run.failures]
    errors = [f"It could not be graded: {run.error}" for run in case.runs if run.error is not None]
    return list(dict.fromkeys([*failures, *errors]))


def _xml(text: str) -> str:
    return _NOT_XML.sub(lambda found: ascii(found.group())[1:-1], text)
