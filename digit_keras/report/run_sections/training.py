"""How the model was made: its data, augmentation, layers and training."""

from functools import partial

import pandas as pd

from digit_keras import plots
from digit_keras.analysis.metrics import counted
from digit_keras.analysis.results import Results
from digit_keras.data.preparing.preparation import Preparation
from digit_keras.recipes import LINES_PER_EPOCH
from digit_keras.report.blocks import Facts, Gallery, Row, Table, Tile
from digit_keras.report.chart import Chart
from digit_keras.report.page import Section
from digit_keras.report.run_sections.common import MAX_CLASSES, Evidence


def data(run: Results, evidence: Evidence) -> Section:
    data = run.record["data"]
    counts, preparation = data["counts"], Preparation.from_record(run.record["preparation"])
    facts = {
        "Source": data["source"],
        "Test source": data["test_source"] or "none",
        "Classes": f"{len(run.classes):,}",
        "Training pictures": f"{counts['train']:,}",
        "Validation pictures": f"{counts['validation']:,}",
        "Test pictures": f"{counts['test']:,}",
        "Missing values": "none; reading stops at the first",
        "Copies of test pictures, left out": f"{counts['test_copies']:,}",
    }
    label_counts = run.label_counts.rename(columns=str.capitalize)
    names = [run.classes[index] for index in evidence["sample_classes"]]
    samples = [
        Tile(pixels, f"A training picture of {name}", [name])
        for pixels, name in zip(evidence["sample_pixels"], names, strict=True)
    ]
    return Section(
        "data",
        "Data",
        [
            Row(
                Facts(facts, "Sources and counts"),
                Table(
                    label_counts.reset_index(names="Class"),
                    "Label counts",
                    bars=[*label_counts],
                    most_rows=MAX_CLASSES,
                ),
            ),
            Facts(preparation.describe(), "How the pictures are taken"),
            Gallery(samples, "Samples, as the network sees them", small=True),
        ],
    )


def augmentation(run: Results, evidence: Evidence) -> Section:
    pairs = zip(evidence["augmentation_originals"], evidence["augmentation_copies"], strict=True)
    tiles = [
        tile
        for original, copy in pairs
        for tile in (
            Tile(original, "A training picture as it is", ["original"]),
            Tile(copy, "The same picture, warped", ["warped"]),
        )
    ]
    if elsewhere := _trained_elsewhere(run):
        return Section("augmentation", "Augmentation", [elsewhere])
    augment = run.record["config"]["augment"]
    how = (
        f"went through your {augment.strip('<>')}"
        if isinstance(augment, str)
        else f"were randomly warped, at strength {augment:g}"
    )
    text = (
        f"Training pictures {how}, so that the model learns the shapes and not the particular "
        "pictures."
        if tiles
        else "None: the model was trained on the pictures as they are."
    )
    gallery = Gallery(tiles, paired=True) if tiles else None
    return Section("augmentation", "Augmentation", [text, gallery])


def _trained_elsewhere(run: Results) -> str | None:
    return {
        "recorded": "Not known: the training was not ours.",
        "blended": "A blend has none of its own. See the reports of its runs.",
    }.get(run.record["origin"])


def model(run: Results) -> Section:
    record = run.record
    layers = pd.DataFrame(
        {
            "Layer": layer["name"],
            "Kind": layer["kind"],
            "Output shape": _shape(layer["shape"]),
            "Parameters": layer["parameters"],
        }
        for layer in record["layers"]
    )
    members = len(record["members"])
    sentences = [
        f"{record['config']['arch']} has {counted(record['parameters'], 'parameter')}.",
        f"model.keras averages an ensemble of {members} of them." if members > 1 else "",
        "It averages over shifted copies of each picture." if record["config"]["tta"] else "",
    ]
    if run.reads_numbers:
        sentences[1:] = [
            "For each 4 columns of a line, it gives the probability of each character or of none. "
            "The shapes are for a line of 160 columns.",
            f"{members} such networks vote on the answer." * (members > 1),
            "Each line is read at three sizes." * record["config"]["tta"],
        ]
    if record["origin"] == "blended":
        sentences = [f"model.keras averages {members} networks. These are the first one's layers."]
    if record["own_code"]:
        sentences.append(
            f"It opens only where this code is registered: {', '.join(record['own_code'])}."
        )
    return Section("model", "Model", [" ".join(sentences), Table(layers, bars=["Parameters"])])


def _shape(shape: list[int | None] | None) -> str:
    return "\u00a0×\u00a0".join(str(size) for size in shape or () if size is not None)


def training(run: Results) -> Section:
    if run.history.empty:
        return Section("training", "Training", [_trained_elsewhere(run)])
    members, ours = run.record["members"], run.record["origin"] == "trained"
    sentences = (
        _describe_training(run) if ours else ["The training was not ours. This is its history."]
    )
    charts = [
        Chart(
            partial(lambda metric, ax: plots.training_curves(run.history, metric, ax=ax), metric),
            alt=f"Curves of {metric} against epochs. history.csv has the numbers.",
            caption=f"{metric.capitalize()} during training",
        )
        for metric in ("loss", "accuracy")
        if run.history[metric].notna().any()
    ]
    return Section(
        "training",
        "Training",
        [" ".join(sentences), Row(*charts), _members(run) if len(members) > 1 else None],
    )


def _describe_training(run: Results) -> list[str]:
    config, members, recipe = run.record["config"], run.record["members"], run.recipe
    last = run.history["epoch"].max()
    sentences = [f"Epochs trained: {round(last, 2):,g}, in batches of {config['batch_size']:,}."]
    if run.reads_numbers:
        sentences.append(
            f"An epoch is {LINES_PER_EPOCH:,} strips. A strip is right only if all its numbers are."
        )
    if config["pseudo_labels"]:
        sentences.append("The curves are of the second round, with the guesses.")
    if config["callbacks"] and last < config["epochs"] - 0.01:
        sentences.append(f"A callback stopped it short of {config['epochs']:g}.")
    if own := [
        name
        for name in ("optimizer", "loss")
        if name in run.record["keras_objects"].get("compile options", ())
    ]:
        sentences.append(f"It used your own {' and '.join(own).replace('optimizer', 'optimiser')}.")
    if len(members) > 1:
        sentences.append("The curves are the members' mean, and the bands their range.")
    elif (kept := members[0]["kept_epoch"] or last) < 0.999 * last:
        sentences.append(f"The weights kept are those of epoch {kept:.3g}.")
    else:
        sentences.append("The last weights were kept.")
    if run.history["val_loss"].isna().all():
        sentences.append("Nothing was held out, so there is no validation curve or best epoch.")
    else:
        sentences.append(
            "The best epoch has the least validation loss. The curves may use only a sample of "
            "the validation pictures, and the scores use them all."
        )
        if config["augment"]:
            sentences.append("Training pictures are warped, which makes them the harder ones.")
    if recipe["label_smoothing"]:
        sentences.append(
            "This loss includes label smoothing, so it cannot reach zero, "
            "and lies above the finished model's log loss."
        )
    if recipe["hard_share"] and config["epochs"] > 1:
        sentences.append(
            "Later epochs favour the hardest pictures, so the training curves may step back."
        )
    return sentences


def _members(run: Results) -> Table:
    table = pd.DataFrame(
        {
            "Member": str(number),
            "Seed": str(member["seed"]),
            "Fold": member["fold"],
            "Epoch kept": member["kept_epoch"],
            "Seconds": member["seconds"],
            "Host": (member["worker"] or {}).get("host"),
        }
        for number, member in enumerate(run.record["members"])
    )
    return Table(table.dropna(axis=1, how="all"), "Members", formats={"Seconds": ",.1f"})
