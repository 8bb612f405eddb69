import sys

from click.testing import CliRunner

from tasks import speed

STORY = "1 Ana went to the attic.\n" + "".join(f"{line} Where is Ana?\tattic\t1\n" for line in range(2, 6))


def test_peak_memory_is_the_commands_own():
    small, large = (speed.run(sys.executable, "-c", f"b'x' * {size}").megabytes for size in (1, 200 << 20))
    assert small < 50 and 200 < large < 250


def test_rows_are_chosen_and_compared_with_a_peer(tmp_path):
    (tmp_path / "babi/en").mkdir(parents=True)
    (tmp_path / "babi/en/qa2_test.txt").write_text(STORY)
    args = [str(tmp_path), "--only", "stories.sh*", "--peer", "help=true"]
    rows = CliRunner().invoke(speed.main, args, catch_exceptions=False).stdout.strip().splitlines()[2:]
    assert [row.split("|")[1].strip() for row in rows] == ["help", "help, peer", "stories.shell"]
    assert "times our time" in rows[1] and "p95" in rows[2]
    assert CliRunner().invoke(speed.main, ["--only", "nothing"]).exit_code == 2
