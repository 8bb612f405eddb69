"""Memory holds something close to the answer, which must not be given in its place."""

import pytest

import kvmemnet

SERVICES = (
    "Date,Work done,Garage,Cost\n"
    "2023-02-11,Oil change,Quick Lube,54.99\n"
    "2023-06-03,Brake pads,Ferris Auto,238.00\n"
    "2024-04-06,Oil change,Quick Lube,59.99\n"
)
PEOPLE = "First name,Team\nAna,Design\nIvo,Legal\nEva,Design\n"
METALS = "Name,Atomic number,Discovered\nNickel,28,1751\nTitanium,22,1791\nCobalt,27,1735\n"
MINUTES = (
    "# Money\n\nTom proposed raising the plot fee to $50, but this was voted down.\n\n"
    "# Spring work day\n\nMoved from April 6 to April 20 because the compost is arriving late.\n"
)
BOOKING = "# Cabin booking\n\n- Guest: Hannah Reed\n- Confirmation number: PH-48213\n- Cabin: The Heron\n"
HOUSE = (
    "boiler serviced 12 Feb by Marek (07700 900412), £85\n"
    "pressure should sit between 1 and 1.5 bar\n"
    "stopcock is behind the washing machine\n"
    "spare key with Linda at no. 14\n"
)
GRADES = "# Grading\n\n- Labs 25%\n- Midterm 30%\n- Final 45%\n"
NOTES = (
    "Mon - lent the ladder to Greg next door. He said he'd bring it back Sunday.\n"
    "Maya's dentist appt is Thursday 4:15, Dr. Patel.\n"
    "Greg passed the ladder on to his sister Nina, she's painting her kitchen.\n"
    "buy cat food, stamps, AA batteries\n"
)


@pytest.mark.parametrize(
    ("name", "text", "question", "answers"),
    [
        ("car.csv", SERVICES, "When was my last oil change?", []),
        ("car.csv", SERVICES, "When was the first oil change?", []),
        ("car.csv", SERVICES, "When was the oil change?", ["2023-02-11", "2024-04-06"]),
        ("people.csv", PEOPLE, "Which first names are in Design?", ["Ana", "Eva"]),
        ("metals.csv", METALS, "How dense is nickel?", []),
        ("metals.csv", METALS, "When was nickel found?", ["1751"]),
        ("minutes.md", MINUTES, "How much is the plot fee?", []),
        ("minutes.md", MINUTES, "What fee did Tom propose?", ["$50"]),
        ("minutes.md", MINUTES, "When is the spring work day?", []),
        ("booking.md", BOOKING, "What's the wifi password at the cabin?", []),
        ("booking.md", BOOKING, "What is the confirmation number?", ["PH-48213"]),
        ("house.txt", HOUSE, "Where's the stopcock?", ["behind the washing machine"]),
        ("course.md", GRADES, "What percentage is the final?", ["45%"]),
        ("notes.txt", NOTES, "Who has the ladder now?", ["his sister Nina"]),
    ],
)
def test_a_near_miss_is_not_the_answer(tmp_path, name, text, question, answers):
    (tmp_path / name).write_text(text, "utf-8")
    assert kvmemnet.load(memory=tmp_path / name).ask(question).answers == answers
