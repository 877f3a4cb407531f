"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "discarded_blobs",
        sa.Column("number", ID, nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("claimed", sa.DateTime(), nullable=True),
        sa.Column("swept", sa.DateTime(), nullable=True),
        sa.PrimaryKeyConstraint("number", name=op.f("pk_discarded_blobs")),
        info={"transient": True},
    )
    op.create_index(op.f("ix_discarded_blobs_digest"), "discarded_blobs", ["digest"], unique=False)
    op.create_index(op.f("ix_discarded_blobs_swept"), "discarded_blobs", ["swept"], unique=False)
    op.create_table(
        "edges",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("seen", sa.DateTime(), nullable=False),
        sa.Column("report", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_edges")),
    )
    op.create_table(
        "shared_backbones",
        sa.Column("place", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("space", sa.Text(), nullable=False),
        sa.Column("view_widths", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("place", name=op.f("pk_shared_backbones")),
        info={"transient": True},
    )
    op.create_table(
        "tasks",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("created", sa.DateTime(), nullable=False),
        sa.Column("strategy", sa.Text(), server_default="", nullable=False),
        sa.Column("revision", sa.BigInteger(), server_default="0", nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_tasks")),
    )
    op.create_table(
        "tokens",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.Integer(), nullable=False),
        sa.Column("tasks", sa.JSON(), nullable=False),
        sa.Column("created", sa.DateTime(), nullable=False),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.Column("revoked", sa.DateTime(), nullable=True),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_tokens")),
    )
    op.create_table(
        "work_leases",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("holder", sa.Text(), nullable=False),
        sa.Column("expires", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_work_leases")),
        info={"transient": True},
    )
    op.create_table(
        "batches",
        sa.Column("task", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("person", sa.Text(), nullable=False),
        sa.Column("expires", sa.DateTime(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["task"], ["tasks.name"], name=op.f("fk_batches_task")),
        sa.PrimaryKeyConstraint("task", "id", name=op.f("pk_batches")),
        info={"transient": True},
    )
    op.create_table(
        "classes",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("task", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("kind", sa.Integer(), nullable=False),
        sa.Column("retired", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("merged_into", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(["merged_into"], ["classes.id"], name=op.f("fk_classes_merged_into")),
        sa.ForeignKeyConstraint(["task"], ["tasks.name"], name=op.f("fk_classes_task")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_classes")),
    )
    op.create_index(op.f("ix_classes_task"), "classes", ["task"], unique=False)
    op.create_table(
        "deep_trainings",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("task", sa.Text(), nullable=False),
        sa.Column("kind", sa.Integer(), nullable=False),
        sa.Column("state", sa.Integer(), nullable=False),
        sa.Column("person", sa.Text(), nullable=False),
        sa.Column("requested", sa.DateTime(), nullable=False),
        sa.Column("step", sa.Integer(), server_default="0", nullable=False),
        sa.Column("steps", sa.Integer(), server_default="0", nullable=False),
        sa.Column("device", sa.Text(), server_default="", nullable=False),
        sa.Column("release", sa.Integer(), server_default="0", nullable=False),
        sa.Column("outcome", sa.Text(), server_default="", nullable=False),
        sa.Column("labels", sa.Integer(), nullable=False),
        sa.Column("job", sa.Integer(), server_default="0", nullable=False),
        sa.Column("starts", sa.Integer(), server_default="0", nullable=False),
        sa.Column("base_name", sa.Text(), nullable=True),
        sa.Column("base_space", sa.Text(), nullable=True),
        sa.Column("syllabus", sa.Text(), nullable=True),
        sa.Column("checkpoint", sa.Text(), nullable=True),
        sa.Column("weights", sa.Text(), nullable=True),
        sa.Column("space", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["task"], ["tasks.name"], name=op.f("fk_deep_trainings_task")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_deep_trainings")),
    )
    op.create_index(op.f("ix_deep_trainings_state"), "deep_trainings", ["state"], unique=False)
    op.create_index(op.f("ix_deep_trainings_task"), "deep_trainings", ["task"], unique=False)
    op.create_table(
        "release_lines",
        sa.Column("task", sa.Text(), nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("passed", sa.Integer(), nullable=False),
        sa.Column("best", sa.Integer(), nullable=False),
        sa.Column("settings", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["task"], ["tasks.name"], name=op.f("fk_release_lines_task")),
        sa.PrimaryKeyConstraint("task", name=op.f("pk_release_lines")),
    )
    op.create_table(
        "releases",
        sa.Column("task", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("created", sa.DateTime(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("standing", sa.Integer(), nullable=False),
        sa.Column("backbone", sa.Text(), nullable=False),
        sa.Column("basis", sa.Text(), nullable=False),
        sa.Column("head", sa.Text(), nullable=True),
        sa.Column("verdict", sa.LargeBinary(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.Column("witnesses", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(["task"], ["tasks.name"], name=op.f("fk_releases_task")),
        sa.PrimaryKeyConstraint("task", "number", name=op.f("pk_releases")),
    )
    op.create_index(op.f("ix_releases_head"), "releases", ["head"], unique=False)
    op.create_table(
        "samples",
        sa.Column("id", ID, nullable=False),
        sa.Column("task", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("image", sa.Text(), nullable=False),
        sa.Column("preview", sa.Text(), nullable=False),
        sa.Column("edge", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("reason", sa.Integer(), nullable=False),
        sa.Column("sighting_id", sa.Text(), nullable=True),
        sa.Column("box_x", sa.Integer(), nullable=True),
        sa.Column("box_y", sa.Integer(), nullable=True),
        sa.Column("box_width", sa.Integer(), nullable=True),
        sa.Column("box_height", sa.Integer(), nullable=True),
        sa.Column("time", sa.DateTime(), nullable=False),
        sa.Column("received", sa.DateTime(), nullable=False),
        sa.Column("audit_probability", sa.Double(), nullable=True),
        sa.Column("leader_id", ID, nullable=True),
        sa.Column("skipped", sa.DateTime(), nullable=True),
        sa.ForeignKeyConstraint(["leader_id"], ["samples.id"], name=op.f("fk_samples_leader_id")),
        sa.ForeignKeyConstraint(["task"], ["tasks.name"], name=op.f("fk_samples_task")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_samples")),
        sa.UniqueConstraint("task", "key", name=op.f("uq_samples_task_key")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_samples_image"), "samples", ["image"], unique=False)
    op.create_index(op.f("ix_samples_leader_id"), "samples", ["leader_id"], unique=False)
    op.create_index(op.f("ix_samples_preview"), "samples", ["preview"], unique=False)
    op.create_index(
        op.f("ix_samples_task_audit_probability"), "samples", ["task", "audit_probability"], unique=False
    )
    op.create_index(op.f("ix_samples_task_id"), "samples", ["task", "id"], unique=False)
    op.create_index(op.f("ix_samples_task_sighting_id"), "samples", ["task", "sighting_id"], unique=False)
    op.create_index(op.f("ix_samples_task_source_id"), "samples", ["task", "source", "id"], unique=False)
    op.create_index(op.f("ix_samples_task_time"), "samples", ["task", "time"], unique=False)
    op.create_table(
        "sightings",
        sa.Column("number", ID, nullable=False),
        sa.Column("task", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("edge", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("time", sa.DateTime(), nullable=False),
        sa.Column("received", sa.DateTime(), nullable=False),
        sa.Column("start", sa.Double(), nullable=False),
        sa.Column("end", sa.Double(), nullable=False),
        sa.Column("box_x", sa.Integer(), nullable=True),
        sa.Column("box_y", sa.Integer(), nullable=True),
        sa.Column("box_width", sa.Integer(), nullable=True),
        sa.Column("box_height", sa.Integer(), nullable=True),
        sa.Column("class_id", sa.Integer(), nullable=True),
        sa.Column("confidence", sa.Float(), nullable=False),
        sa.Column("release", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(["task"], ["tasks.name"], name=op.f("fk_sightings_task")),
        sa.PrimaryKeyConstraint("number", name=op.f("pk_sightings")),
        sa.UniqueConstraint("task", "id", name=op.f("uq_sightings_task_id")),
    )
    op.create_index(
        op.f("ix_sightings_task_time_class_id"), "sightings", ["task", "time", "class_id"], unique=False
    )
    op.create_table(
        "source_events",
        sa.Column("task", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("edge", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("time", sa.DateTime(), nullable=False),
        sa.Column("received", sa.DateTime(), nullable=False),
        sa.Column("up", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["task"], ["tasks.name"], name=op.f("fk_source_events_task")),
        sa.PrimaryKeyConstraint("task", "id", name=op.f("pk_source_events")),
    )
    op.create_index(op.f("ix_source_events_task_time"), "source_events", ["task", "time"], unique=False)
    op.create_table(
        "teachers",
        sa.Column("task", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("spaces", sa.Text(), nullable=False),
        sa.Column("label_position", sa.BigInteger(), nullable=False),
        sa.Column("lens", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["task"], ["tasks.name"], name=op.f("fk_teachers_task")),
        sa.PrimaryKeyConstraint("task", name=op.f("pk_teachers")),
    )
    op.create_table(
        "tombstones",
        sa.Column("task", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("sample_id", ID, nullable=False),
        sa.Column("erased", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["task"], ["tasks.name"], name=op.f("fk_tombstones_task")),
        sa.PrimaryKeyConstraint("task", "key", name=op.f("pk_tombstones")),
    )
    op.create_table(
        "embeddings",
        sa.Column("number", ID, nullable=False),
        sa.Column("sample_id", ID, nullable=False),
        sa.Column("task", sa.Text(), nullable=False),
        sa.Column("space", sa.Text(), nullable=False),
        sa.Column("vector", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["sample_id"], ["samples.id"], name=op.f("fk_embeddings_sample_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["task"], ["tasks.name"], name=op.f("fk_embeddings_task")),
        sa.PrimaryKeyConstraint("number", name=op.f("pk_embeddings")),
        sa.UniqueConstraint("sample_id", "space", name=op.f("uq_embeddings_sample_id_space")),
        sqlite_autoincrement=True,
    )
    op.create_index(
        op.f("ix_embeddings_task_number_space_sample_id"),
        "embeddings",
        ["task", "number", "space", "sample_id"],
        unique=False,
    )
    op.create_table(
        "label_log",
        sa.Column("position", ID, nullable=False),
        sa.Column("task", sa.Text(), nullable=False),
        sa.Column("submission", sa.Text(), nullable=False),
        sa.Column("sample_id", ID, nullable=False),
        sa.Column("class_id", sa.Integer(), nullable=True),
        sa.Column("pre_label", sa.Integer(), nullable=True),
        sa.Column("person", sa.Text(), nullable=False),
        sa.Column("time", sa.DateTime(), nullable=False),
        sa.Column("inherited_from", ID, nullable=True),
        sa.Column("correction", sa.Boolean(), nullable=False),
        sa.Column("retracts", ID, nullable=True),
        sa.Column("restates", ID, nullable=True),
        sa.ForeignKeyConstraint(["class_id"], ["classes.id"], name=op.f("fk_label_log_class_id")),
        sa.ForeignKeyConstraint(["pre_label"], ["classes.id"], name=op.f("fk_label_log_pre_label")),
        sa.ForeignKeyConstraint(["task"], ["tasks.name"], name=op.f("fk_label_log_task")),
        sa.PrimaryKeyConstraint("position", name=op.f("pk_label_log")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_label_log_retracts"), "label_log", ["retracts"], unique=False)
    op.create_index(op.f("ix_label_log_sample_id"), "label_log", ["sample_id"], unique=False)
    op.create_index(op.f("ix_label_log_task_correction"), "label_log", ["task", "correction"], unique=False)
    op.create_index(op.f("ix_label_log_task_position"), "label_log", ["task", "position"], unique=False)
    op.create_index(op.f("ix_label_log_task_submission"), "label_log", ["task", "submission"], unique=False)
    op.create_table(
        "leases",
        sa.Column("sample_id", ID, nullable=False),
        sa.Column("task", sa.Text(), nullable=False),
        sa.Column("batch_id", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["sample_id"], ["samples.id"], name=op.f("fk_leases_sample_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["task", "batch_id"],
            ["batches.task", "batches.id"],
            name=op.f("fk_leases_task_batch_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("sample_id", name=op.f("pk_leases")),
        info={"transient": True},
    )
    op.create_index(op.f("ix_leases_task_batch_id"), "leases", ["task", "batch_id"], unique=False)
    op.create_table(
        "pins",
        sa.Column("task", sa.Text(), nullable=False),
        sa.Column("edge", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("person", sa.Text(), nullable=False),
        sa.Column("time", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["task", "number"], ["releases.task", "releases.number"], name=op.f("fk_pins_task_number")
        ),
        sa.PrimaryKeyConstraint("task", "edge", name=op.f("pk_pins")),
    )
    op.create_table(
        "sample_paths",
        sa.Column("sample_id", ID, nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["sample_id"], ["samples.id"], name=op.f("fk_sample_paths_sample_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("sample_id", "path", name=op.f("pk_sample_paths")),
    )
    op.create_table(
        "labels",
        sa.Column("sample_id", ID, nullable=False),
        sa.Column("task", sa.Text(), nullable=False),
        sa.Column("class_id", sa.Integer(), nullable=False),
        sa.Column("position", ID, nullable=False),
        sa.Column("choice", ID, nullable=False),
        sa.ForeignKeyConstraint(["choice"], ["label_log.position"], name=op.f("fk_labels_choice")),
        sa.ForeignKeyConstraint(["class_id"], ["classes.id"], name=op.f("fk_labels_class_id")),
        sa.ForeignKeyConstraint(["position"], ["label_log.position"], name=op.f("fk_labels_position")),
        sa.ForeignKeyConstraint(
            ["sample_id"], ["samples.id"], name=op.f("fk_labels_sample_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["task"], ["tasks.name"], name=op.f("fk_labels_task")),
        sa.PrimaryKeyConstraint("sample_id", name=op.f("pk_labels")),
    )
    op.create_index(
        op.f("ix_labels_task_class_id_sample_id"), "labels", ["task", "class_id", "sample_id"], unique=False
    )
