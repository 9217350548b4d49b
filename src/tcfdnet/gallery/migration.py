"""Moving a gallery's kept walks to another model."""

from pathlib import Path
from typing import TYPE_CHECKING

from tcfdnet.errors import TcfdnetError
from tcfdnet.gallery import copies, enrolment, kept, maker, sensors
from tcfdnet.gallery.database import log
from tcfdnet.gallery.erasure import erase_walks
from tcfdnet.gallery.records import Records
from tcfdnet.gallery.template import templates
from tcfdnet.gallery.transactions import transaction
from tcfdnet.progress import with_progress
from tcfdnet.survey.learned import Survey

if TYPE_CHECKING:
    from tcfdnet.inference import Recognizer


def migrate(source: Records, new: Path, model: "Recognizer") -> int:
    """Returns how many walks were not kept. Surveys keep their mountings, which do not depend on the model."""
    with copies.copy_of(source.path, new) as draft:
        source._copy_to(draft)
        with transaction(draft, write=True) as db:
            rows = db.execute("SELECT walk, sensor, survey FROM kept JOIN walks ON id = walk").fetchall()
            if not rows:
                raise TcfdnetError(f"{source.path} kept no walks, so its people must be enrolled again.")
            sensors.drop_habits(db)
            surveys = sensors.surveys(db)
            for walk, sensor, number in with_progress(rows, "Embedding"):
                (frames,) = db.execute("SELECT frames FROM kept WHERE walk = ?", [walk]).fetchone()
                survey = number, surveys.get(number, Survey())
                row = enrolment.measures(templates(model, [kept.unpack(frames).seen_by(sensor)], [survey])[0])
                changes = ", ".join(f"{column} = :{column}" for column in row)
                db.execute(f"UPDATE walks SET {changes} WHERE id = :id", row | {"id": walk})
            maker.adopt(db, new, model)
            log(db, "migrate")
            dropped = erase_walks(db, "id NOT IN (SELECT walk FROM kept)", [], "not kept for the new model")
    source.log_use("migrate", "copied for another model")
    return dropped
