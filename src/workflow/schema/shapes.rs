//! The keys that GitHub knows in a workflow, and the contexts that each may use.

#[derive(Clone, Copy)]
pub enum Shape {
    /// Anything, as far as this table says.
    Any,
    Scalar,
    /// An `if`.
    Condition,
    List(&'static Shape),
    /// A map whose keys the user chooses.
    Named(&'static Shape),
    /// A map with these keys. Those that end in `!` must be there.
    Keys(&'static [(&'static str, Shape)]),
    /// The first of these whose kind fits: a scalar, a list or a map.
    Either(&'static [Shape]),
    /// The shape that goes with the first of these keys that the map has.
    By(&'static [(&'static str, Shape)]),
    /// Within it, expressions may use these, beside `github`, `inputs` and `vars`.
    Using(&'static str, &'static Shape),
}

use Shape::{Any, By, Condition, Either, Keys, List, Named, Scalar, Using};

const OF_JOB: &str = "needs strategy matrix";
const OF_STEP: &str = "needs strategy matrix secrets steps job runner env hashFiles";

const TEXTS: Shape = Either(&[Scalar, List(&Scalar)]);
const VARIABLES: Shape = Named(&Scalar);
const TYPES: Shape = Keys(&[("types", TEXTS)]);

pub const WORKFLOW: Shape = Keys(&[
    ("on!", Either(&[Scalar, List(&Scalar), Keys(EVENTS)])),
    ("jobs!", Named(&By(&[("uses", CALL), ("steps", JOB), ("runs-on", JOB)]))),
    ("name", Scalar),
    ("description", Scalar),
    ("run-name", Using("", &Scalar)),
    ("defaults", Keys(&[("run", RUN_DEFAULTS)])),
    ("env", Using("secrets", &VARIABLES)),
    ("permissions", PERMISSIONS),
    ("concurrency", Using("", &CONCURRENCY)),
    ("cache-mode", Scalar),
]);

pub const EVENTS: &[(&str, Shape)] = &[
    ("push", Keys(&[
        ("branches", TEXTS), ("branches-ignore", TEXTS), ("tags", TEXTS), ("tags-ignore", TEXTS),
        ("paths", TEXTS), ("paths-ignore", TEXTS),
    ])),
    ("pull_request", PULL_REQUEST),
    ("pull_request_target", PULL_REQUEST),
    ("merge_group", Keys(&[("types", TEXTS), ("branches", TEXTS), ("branches-ignore", TEXTS)])),
    ("workflow_call", WORKFLOW_CALL),
    ("branch_protection_rule", TYPES),
    ("check_run", TYPES),
    ("check_suite", TYPES),
    ("create", Any),
    ("delete", Any),
    ("deployment", Any),
    ("deployment_status", Any),
    ("discussion", TYPES),
    ("discussion_comment", TYPES),
    ("fork", Any),
    ("gollum", Any),
    ("image_version", Any),
    ("issue_comment", TYPES),
    ("issues", TYPES),
    ("label", TYPES),
    ("milestone", TYPES),
    ("page_build", Any),
    ("project", TYPES),
    ("project_card", TYPES),
    ("project_column", TYPES),
    ("public", Any),
    ("pull_request_comment", TYPES),
    ("pull_request_review", TYPES),
    ("pull_request_review_comment", TYPES),
    ("registry_package", TYPES),
    ("release", TYPES),
    ("repository_dispatch", TYPES),
    ("schedule", Any),
    ("status", Any),
    ("watch", TYPES),
    ("workflow_dispatch", Keys(&[("inputs", Any)])),
    ("workflow_run", Any),
];

const PULL_REQUEST: Shape = Keys(&[
    ("types", TEXTS), ("branches", TEXTS), ("branches-ignore", TEXTS), ("paths", TEXTS), ("paths-ignore", TEXTS),
]);

const WORKFLOW_CALL: Shape = Keys(&[
    ("inputs", Named(&Keys(&[
        ("type!", Scalar), ("description", Scalar), ("required", Scalar), ("default", Using("", &Scalar)),
    ]))),
    ("secrets", Named(&Keys(&[("description", Scalar), ("required", Scalar)]))),
    ("outputs", Named(&Keys(&[("value!", Using("jobs", &Scalar)), ("description", Scalar)]))),
]);

const PERMISSIONS: Shape = Either(&[Scalar, VARIABLES]);
const CONCURRENCY: Shape =
    Either(&[Scalar, Keys(&[("group!", Scalar), ("cancel-in-progress", Scalar), ("queue", Scalar)])]);
const RUN_DEFAULTS: Shape = Keys(&[("shell", Scalar), ("working-directory", Scalar)]);
const CONTAINER: Shape = Either(&[Scalar, Keys(&[
    ("image!", Scalar), ("options", Scalar), ("env", VARIABLES), ("ports", TEXTS), ("volumes", TEXTS),
    ("credentials", Keys(&[("username", Scalar), ("password", Scalar)])),
    ("entrypoint", Scalar), ("command", Scalar),
])]);
const JOB_CONDITION: Shape = Using("needs status", &Condition);
const STRATEGY: Shape =
    Using("needs", &Keys(&[("matrix", Named(&Any)), ("fail-fast", Scalar), ("max-parallel", Scalar)]));

const JOB: Shape = Keys(&[
    ("runs-on!", Using(OF_JOB, &Either(&[Scalar, List(&Any), Keys(&[("group", Scalar), ("labels", TEXTS)])]))),
    ("steps!", List(&STEP)),
    ("name", Using(OF_JOB, &Scalar)),
    ("needs", TEXTS),
    ("if", JOB_CONDITION),
    ("strategy", STRATEGY),
    ("timeout-minutes", Using(OF_JOB, &Scalar)),
    ("cancel-timeout-minutes", Using(OF_JOB, &Scalar)),
    ("continue-on-error", Using(OF_JOB, &Scalar)),
    ("container", Using("needs strategy matrix secrets env job runner", &CONTAINER)),
    ("services", Using("needs strategy matrix secrets env job runner", &Named(&CONTAINER))),
    ("env", Using("needs strategy matrix secrets", &VARIABLES)),
    ("environment", Using(OF_STEP, &Any)),
    ("permissions", PERMISSIONS),
    ("concurrency", Using(OF_JOB, &CONCURRENCY)),
    ("outputs", Using("needs strategy matrix secrets steps job runner env", &VARIABLES)),
    ("defaults", Keys(&[("run", Using("needs strategy matrix env", &RUN_DEFAULTS))])),
    ("snapshot", Any),
    ("cache-mode", Scalar),
]);

const CALL: Shape = Keys(&[
    ("uses!", Scalar),
    ("name", Using(OF_JOB, &Scalar)),
    ("needs", TEXTS),
    ("if", JOB_CONDITION),
    ("strategy", STRATEGY),
    ("with", Using(OF_JOB, &VARIABLES)),
    ("secrets", Using("needs strategy matrix secrets", &Either(&[Scalar, VARIABLES]))),
    ("permissions", PERMISSIONS),
    ("concurrency", Using(OF_JOB, &CONCURRENCY)),
    ("cache-mode", Scalar),
]);

const STEP_TEXT: Shape = Using(OF_STEP, &Scalar);
const STEP_CONDITION: Shape =
    Using("needs strategy matrix steps job runner env hashFiles status", &Condition);

const STEP: Shape = By(&[
    ("run", Keys(&[
        ("run!", STEP_TEXT), ("shell", Scalar), ("working-directory", STEP_TEXT),
        ("name", STEP_TEXT), ("id", Scalar), ("if", STEP_CONDITION), ("env", Using(OF_STEP, &VARIABLES)),
        ("timeout-minutes", STEP_TEXT), ("continue-on-error", STEP_TEXT), ("background", Scalar),
    ])),
    ("uses", Keys(&[
        ("uses!", Scalar), ("with", Using(OF_STEP, &VARIABLES)),
        ("name", STEP_TEXT), ("id", Scalar), ("if", STEP_CONDITION), ("env", Using(OF_STEP, &VARIABLES)),
        ("timeout-minutes", STEP_TEXT), ("continue-on-error", STEP_TEXT), ("background", Scalar),
    ])),
    ("wait", Any),
    ("wait-all", Any),
    ("cancel", Any),
    ("parallel", Any),
]);

const OF_ACTION: &str = "strategy matrix steps job runner env hashFiles";
const ACTION_TEXT: Shape = Using(OF_ACTION, &Scalar);
const ACTION_CONDITION: Shape = Using("strategy matrix steps job runner env hashFiles status", &Condition);

pub const COMPOSITE: Shape = Keys(&[("using", Scalar), ("steps!", List(&By(&[
    ("run", Keys(&[
        ("run!", ACTION_TEXT), ("shell!", ACTION_TEXT), ("working-directory", ACTION_TEXT),
        ("name", ACTION_TEXT), ("id", Scalar), ("if", ACTION_CONDITION), ("env", Using(OF_ACTION, &VARIABLES)),
        ("continue-on-error", ACTION_TEXT),
    ])),
    ("uses", Keys(&[
        ("uses!", Scalar), ("with", Using(OF_ACTION, &VARIABLES)),
        ("name", ACTION_TEXT), ("id", Scalar), ("if", ACTION_CONDITION), ("env", Using(OF_ACTION, &VARIABLES)),
        ("continue-on-error", ACTION_TEXT),
    ])),
])))]);
