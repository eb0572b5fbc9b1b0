import json

from ui.workbench import opened, until

FAST = {"line_rate": "3000"}


def test_the_line_starts_shut_and_changes_model_only_for_a_sound_one(bench, model_file):
    model = bench.add_model(model_file)
    first = bench.post("line/start", model=model, reject=["starchy"], **FAST)["key"]
    until(lambda: bench.get("line")["ejected"])
    assert not bench.get("line")["armed"]
    bench.post("line/arm", key=first)
    until(lambda: bench.get("line")["armed"])
    assert "stop the line" in bench.send("DELETE", f"runs/{first}", 400).json["error"]

    assert "classes are" in bench.post("line/start", 400, model=model, reject=["oats"])["error"]
    assert "not a camera" in bench.post("line/start", 400, model=model, source="a.png")["error"]
    assert bench.get("line/state") == {
        "starting": False,
        "running": True,
        "armed": True,
        "key": first,
    }

    second = bench.post("line/start", model=model, **FAST)
    assert second["running"] and not second["armed"] and second["key"] != first
    assert "has ended" in bench.post("line/arm", 400, key=first)["error"]
    assert bench.get(f"runs/{first}")["run"]["was_armed"]


def test_closing_the_workbench_shuts_the_valves_and_files_the_run(tmp_path, model_file):
    with opened(tmp_path) as bench:
        key = bench.post("line/start", model=bench.add_model(model_file), **FAST)["key"]
        bench.post("line/arm", key=key)
        until(lambda: bench.get("line")["armed"] and bench.get("line")["total"])
    assert not bench.get("line/state")["armed"]
    with opened(tmp_path) as bench:
        assert not bench.get("line/state")["running"]
        record = bench.send("GET", f"runs/{key}/download/record.jsonl").text.splitlines()
        assert json.loads(record[-1])["total"] == bench.get(f"runs/{key}")["run"]["total"] > 0
        assert "Lot report" in bench.send("GET", f"runs/{key}/report").text
