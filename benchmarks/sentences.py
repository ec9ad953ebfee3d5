"""DistilBERT on reviews of up to eight sentences: all five methods by sentences, and by words."""

import time

import explainers as ex
from benchmarks.common import hardware, print_row
from explainers.maskers.spans import sentence_spans
from explainers.models.allowance import Allowance
from explainers.models.catalogue import as_model


def main() -> None:
    texts = ex.load_dataset("imdb").test.instances
    text = next(t for t in texts if len(t.split()) < 75 and len(sentence_spans(t)) == 8)
    print(f"One review of {len(text.split())} words; {hardware()}\n")
    print_row(["Units", "Model calls", "Seconds", "Cards with a verdict"], header=True)
    model = as_model(ex.load_model("rotten-tomatoes", "distilbert"))
    # Without an id, none of its predictions come from the disk.
    model.model_id = None
    for units in ("sentences", "words"):
        start, model.allowance = time.perf_counter(), Allowance()
        verdicts = ex.compare(model, text, units=units).verdicts.values()
        n_judged = sum(each.status != "unknown" for each in verdicts)
        taken = time.perf_counter() - start
        print_row([units, f"{model.allowance.spent:,}", f"{taken:.0f}", n_judged])


if __name__ == "__main__":
    main()
