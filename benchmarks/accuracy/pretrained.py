"""How far three pretrained models move from fp32, under torch.autocast and under dropcast.

The weights come from the Hugging Face hub. Needs transformers, timm and scikit-learn.
"""

import argparse
import re
from collections.abc import Callable
from dataclasses import dataclass
from pydoc_data.topics import topics

import dropcast
import torch
import torch.nn.functional as F
from torch import Tensor

TEXT = " ".join(" ".join(topics.values()).split())  # Python's reference manual
BEST = 50  # so many of a prediction's highest logits are searched for ties


@dataclass
class Task:
    logits: Callable[[Tensor], Tensor]  # for a batch, with one row for each prediction
    batches: list
    labels: Tensor | None = None


def language_model(device: str, batches: int, name: str = "distilbert/distilgpt2") -> Task:
    from transformers import AutoModelForCausalLM, AutoTokenizer

    length = 256
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).to(device)
    tokens = AutoTokenizer.from_pretrained(name)(TEXT, verbose=False).input_ids
    rows = torch.tensor(tokens[: batches * length], device=device).view(batches, 1, length)
    return Task(lambda row: model(row).logits[0, :-1], list(rows), rows[:, 0, 1:].flatten().cpu())


def sentiment(device: str, batches: int) -> Task:
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    model = AutoModelForSequenceClassification.from_pretrained(name, dtype=torch.float32).to(device)
    tokenizer = AutoTokenizer.from_pretrained(name)
    sentences = list(dict.fromkeys(re.findall(r"[A-Z][a-z ,]{30,160}\.", TEXT)))
    groups = (sentences[i : i + 16] for i in range(0, min(16 * batches, len(sentences)), 16))
    encoded = [tokenizer(each, padding=True, return_tensors="pt").to(device) for each in groups]
    return Task(lambda batch: model(**batch).logits, encoded)


def image_classifier(device: str, batches: int) -> Task:
    import timm
    from sklearn.datasets import load_sample_images
    from torchvision.transforms import v2

    model = timm.create_model("resnet18.a1_in1k", pretrained=True).to(device).eval()
    photos = [torch.tensor(each).permute(2, 0, 1) / 255 for each in load_sample_images().images]
    normalise = v2.Normalize(model.pretrained_cfg["mean"], model.pretrained_cfg["std"])
    crop = v2.Compose([v2.RandomResizedCrop(224), v2.RandomHorizontalFlip(), normalise])
    torch.manual_seed(0)
    crops = [torch.stack([crop(each) for each in photos * 8]).to(device) for _ in range(batches)]
    return Task(model, crops)


TASKS = {"distilgpt2": language_model, "DistilBERT SST-2": sentiment, "ResNet-18": image_classifier}


def layers_moved() -> int:
    return sum(site["layers"] for site in dropcast.report()["moved_by_guard"])


@torch.no_grad()
def measure(task: Task, device: str, dtype: torch.dtype) -> dict[str, dict[str, float]]:
    def predict(scope) -> Tensor:
        with scope:
            logits = [task.logits(batch) for batch in task.batches]
        return torch.cat(logits).float().cpu()

    def figures(logits: Tensor) -> dict[str, float]:
        got, best = logits.log_softmax(1), logits.topk(min(BEST, logits.size(1))).values
        result = {
            "predictions": len(got),
            "agreement": (got.argmax(1) == want.argmax(1)).double().mean().item(),
            "error": ((got - want).norm() / want.norm()).item(),
            "divergence": F.kl_div(got, want, reduction="batchmean", log_target=True).item(),
            "distinct": 1 + best.diff().ne(0).sum(1).double().mean().item(),
        }
        if task.labels is not None:
            result["perplexity"] = F.nll_loss(got, task.labels).exp().item()
        return result

    exact, moved_before = predict(torch.autocast(device, enabled=False)), layers_moved()
    want = exact.log_softmax(1)
    return {
        "fp32": figures(exact),
        "autocast": figures(predict(torch.autocast(device, dtype))),
        "dropcast": figures(predict(dropcast.autocast(dtype, device)))
        | {"moved": layers_moved() - moved_before},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, choices=range(1, 129), default=32, metavar="1..128")
    parser.add_argument("--only", nargs="+", choices=TASKS, default=list(TASKS), metavar="MODEL")
    options = parser.parse_args()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.backends.cudnn.allow_tf32 = False
    print(f"{device}, torch {torch.__version__}, bf16. Arrows go from autocast to dropcast.\n")
    columns = ["model", "predictions", "same as fp32's", "KL divergence"]
    columns += [f"distinct among the {BEST} best logits", "perplexity", "layers moved"]
    print("| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|")
    for name in options.only:
        task = TASKS[name](device, options.batches)
        exact, theirs, ours = measure(task, device, torch.bfloat16).values()
        cells = [name, str(exact["predictions"])]
        forms = {"agreement": ".2%", "divergence": ".2e", "distinct": ".1f", "perplexity": ".2f"}
        for key, form in forms.items():
            cells.append(f"{theirs[key]:{form}} → {ours[key]:{form}}" if key in ours else "")
        if "perplexity" in exact:
            cells[-1] += f" (fp32: {exact['perplexity']:.2f})"
        cells.append(str(ours["moved"]))
        print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
