import pytest

# Model-written, and apart from every example that the detectors were fitted or tuned on.
TOPIC = "Make a paper boat that carries as many coins as possible."
SCRIPTS = {
    "good": """
        Ana: Let's each say how we would fold the boat before anyone starts.
        Ben: I would make it wide and flat, because then the coins are spread out.
        Cara: Won't the water come over the edge if the sides are low?
        Dev: We could fold the sides twice so that they are higher and stiffer.
        Ana: That uses up paper though, so the bottom would be smaller.
        Ben: Then we should make one of each and count the coins in both.
        Cara: I predict the flat one wins, because it pushes away more water.
        Dev: I don't think so, the corners of that one are going to leak.
        Ana: Mine sank at nineteen coins. How many has yours got, Ben?
        Ben: Twenty six, and it only went down when the paper got soggy.
        Cara: So we should put the coins in faster, and keep them in the middle.
        Dev: Or colour the bottom with wax crayon, because wax keeps water out.
        Ana: Good, so the plan is a flat boat with wax underneath it.
        Ben: I can fold the new one while you count the coins into piles.
        Cara: Should the piles be fives, so that we don't lose count?
        Dev: Yes, and I'll write down the number for each boat in a table.
    """,
    "chatting": """
        Ana: Did anybody watch the cup final on television last night?
        Ben: Yes, the goalkeeper saved three penalties, it was amazing.
        Cara: I missed it because we were at my aunt's birthday dinner.
        Dev: My brother says they are selling their best striker in the summer.
        Ana: What are you all doing on Saturday? We could go to the cinema.
        Ben: I can't, I'm getting a new phone with my dad.
        Cara: You should get the one with the really good camera for videos.
        Dev: I'm going to play the new zombie game all weekend.
        Ana: I'm so hungry, I hope there's pasta for lunch today.
        Ben: I've got chocolate in my coat if you want some at break.
        Cara: My puppy stole a whole sandwich off the table yesterday.
        Dev: Our cat does that too, and then she hides under my bed.
        Ana: Have you heard who Mia is going to the dance with?
        Ben: No, tell me, is it that boy from the swimming club?
        Cara: I still need to buy a dress and some shoes for it.
        Dev: I'm not going, we're flying to Italy for our holiday that week.
    """,
    "quarrel": """
        Ana: You've torn the paper, you stupid idiot.
        Ben: Shut up, you're useless and everybody knows it.
        Cara: I hate working with you losers, you ruin everything.
        Dev: Nobody wants you here, so just get lost.
        Ana: You are the dumbest person in this whole school.
        Ben: Touch my boat again and I'll punch you.
        Cara: You're such a pathetic little baby.
        Dev: At least I'm not an ugly freak like you.
        Ana: Shut your mouth, nobody asked for your opinion.
        Ben: You're a liar and you have no friends.
        Cara: Go away, you moron, I can't stand you.
        Dev: You're all too thick to fold a piece of paper.
    """,
    "dominated": """
        Ana: I know how to do this, so the boat will be a flat box with the corners folded over twice.
        Ben: Okay.
        Ana: The coins go in one at a time, starting from the middle, so that it never tips to one side.
        Cara: Yeah.
        Ana: I'm making the sides two centimetres high, because any lower and the water comes over them.
        Ben: Right.
        Ana: That's fifteen coins already, and it's still floating quite high, so I'll keep adding them.
        Cara: Okay.
        Ana: It sank at thirty one, so I'll write that in the table and then fold a wider boat to compare.
        Ben: Sure.
        Ana: The second boat has more area on the bottom, which means it should carry about forty coins.
        Dev: Mm.
        Ana: I'll do the conclusion as well, saying that a wide boat displaces more water than a thin one.
    """,
}


@pytest.fixture(scope="session")
def topic():
    return TOPIC


@pytest.fixture(scope="session")
def write_talk():
    """Writes lines of "Name: words", or a script by its name, as a timed WebVTT file."""

    def write(path, script, pause_s=3.0):
        cues, clock = ["WEBVTT"], 1.0
        for line in SCRIPTS.get(script, script).strip().splitlines():
            end = clock + 0.4 * len(line.split())
            times = " --> ".join(f"00:{int(t // 60):02}:{t % 60:06.3f}" for t in (clock, end))
            cues.append(f"{times}\n{line.strip()}")
            clock = end + pause_s
        path.write_text("\n\n".join(cues) + "\n", encoding="utf-8")
        return path

    return write


@pytest.fixture(scope="session")
def scripts():
    return SCRIPTS


@pytest.fixture(scope="session")
def class_files(tmp_path_factory, write_talk):
    folder = tmp_path_factory.mktemp("class")
    return {name: write_talk(folder / f"{name}.vtt", name) for name in SCRIPTS}


@pytest.fixture(scope="session")
def heard(class_files):
    import groupwork

    return groupwork.listen(list(class_files.values()), topic=TOPIC)
