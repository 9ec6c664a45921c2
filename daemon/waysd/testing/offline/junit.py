"""A run as JUnit XML, with a test suite for each file."""

import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from waysd.base.rows import shortened
from waysd.base.terminal import plain
from waysd.testing.offline.explaining import faults
from waysd.testing.offline.run import Run
from waysd.testing.offline.steps import StepsCase
from waysd.workspace.grading.case import Case

_NOT_IN_XML = re.compile("[\ufffe\uffff]")  # beside those that `plain` replaces


def as_junit(run: Run) -> bytes:
    root = Element("testsuites", name="ways test")
    suites: dict[str, Element] = {}

    def add(suite: str, name: str, **more: str) -> Element:
        if suite not in suites:
            suites[suite] = SubElement(root, "testsuite", name=suite)
        return SubElement(suites[suite], "testcase", more, name=name, classname=suite)

    def add_case(case: Case | StepsCase) -> Element:
        file = shortened(case.file)
        return add(file, case.id, file=file, line=str(case.line))

    for result in run.results:
        element, message = add_case(result.case), "; ".join(faults(run.suite, result))
        if run.is_failed_by(result):
            SubElement(element, "failure", message=message).text = result.case.frame.text
        elif not result.passed:  # a reader that saw a failure would contradict the exit code
            SubElement(element, "skipped", message=f"within the floor: {message}")
    for each in run.played:
        element = add_case(each.case)
        if each.fault:
            SubElement(element, "failure", message=each.fault).text = each.speech.said
    for case, reason in run.skipped:
        SubElement(add_case(case), "skipped", message=reason)
    for breach in run.breaches:
        SubElement(add("limits", breach), "failure", message=breach)

    for element in (root, *suites.values()):
        for name, tag in (("tests", "testcase"), ("failures", "failure"), ("skipped", "skipped")):
            element.set(name, str(len(element.findall(f".//{tag}"))))
        element.set("errors", "0")
    ElementTree.indent(root)
    text = _NOT_IN_XML.sub("\ufffd", plain(ElementTree.tostring(root, "unicode")))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'.encode()
