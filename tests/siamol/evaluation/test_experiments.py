import csv
import shutil

from siamol.evaluation.experiments import ABLATIONS


def rows(report):
    with (report / "sequences.csv").open() as file:
        return {row["Tracker"]: row for row in csv.DictReader(file)}


def test_eval_reports_ours_beside_another_tracker(command, otb, tmp_path, capsys):
    other, report = tmp_path / "=$a_{|", tmp_path / "report"
    other.mkdir()
    shutil.copy(otb / "Ship" / "groundtruth_rect.txt", other / "ship.txt")
    assert command("eval", otb, "-o", report, "--results", other) == 0
    first = rows(report)
    assert first["'=$a_{|"]["Success"] == "95.2" and float(first["SiamOL"]["Success"]) > 80
    assert r"| =$a_{\| | 95.2 | 100.0 |" in capsys.readouterr().out
    assert all(
        (report / f"{plot}.png").read_bytes().startswith(b"\x89PNG") for plot in ("success", "precision")
    )

    assert (
        command("eval", otb, "-o", tmp_path / "again", "--results", report / "SiamOL", "--results-only") == 0
    )
    assert rows(tmp_path / "again")["SiamOL"] == first["SiamOL"]


def test_bad_input_leaves_no_report(command, otb, tmp_path):
    report = tmp_path / "report"
    assert "holds no sequence" in command("eval", tmp_path, "-o", report)
    assert "no file Ship.txt" in command("eval", otb, "-o", report, "--results", tmp_path)
    (tmp_path / "Ship.txt").write_text("1,2,3,4")
    assert "1 boxes for 8 frames" in command("eval", otb, "-o", report, "--results", tmp_path)
    assert not report.exists()


def test_ablate_makes_one_table(command, otb, tmp_path):
    assert command("ablate", otb, "-o", tmp_path / "table.md", "--set", "SIAMOL.ONLINE.FIRST_STEPS=2") == 0
    table = [line.strip("| ").split(" | ") for line in (tmp_path / "table.md").read_text().splitlines()[2:]]
    assert [row[0] for row in table] == list(ABLATIONS)
    assert all(float(row[1]) > 70 for row in table)
