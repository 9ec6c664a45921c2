"""Figures beside their targets."""


class Report:
    def __init__(self):
        self._checked = []

    def heading(self, text):
        print(f"\n{text}\n{'-' * len(text)}", flush=True)

    def line(self, text):
        print(text, flush=True)

    def target(self, name, value, *, at_least=None, at_most=None):
        met = value >= at_least if at_most is None else value <= at_most
        bar = f">= {at_least:.3g}" if at_most is None else f"<= {at_most:.3g}"
        self._checked.append((met, f"{name}: {value:.3g} (target {bar})"))

    def finish(self):
        self.heading("Targets")
        for met, text in self._checked:
            self.line(f"{'met   ' if met else 'MISSED'}  {text}")
        return 0 if all(met for met, _ in self._checked) else 1
