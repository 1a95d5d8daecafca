//! Actions that only serve a hosted service. They say nothing about the code, and are skipped.

/// It watches any job, and so says nothing of what a job is for.
pub const RUNNER_GUARD: &str = "StepSecurity";

/// What an action's name starts with, and the service.
const ACTIONS: [(&str, &str); 22] = [
    ("codecov/", "Codecov"),
    ("coverallsapp/", "Coveralls"),
    ("codacy/codacy-coverage-reporter-action", "Codacy"),
    ("qltysh/qlty-action/coverage", "Qlty"),
    ("sonarsource/sonarcloud-github-action", "Sonar"),
    ("sonarsource/sonarqube-scan-action", "Sonar"),
    ("step-security/harden-runner", RUNNER_GUARD),
    ("github/codeql-action/", "CodeQL"),
    ("ossf/scorecard-action", "Scorecard"),
    ("pre-commit-ci/lite-action", "pre-commit.ci"),
    ("actions/dependency-review-action", "GitHub's dependency review"),
    ("actions/attest", "GitHub's attestations"),
    ("actions/labeler", "GitHub's labels"),
    ("eps1lon/actions-label-merge-conflict", "GitHub's labels"),
    ("actions/stale", "GitHub's issues"),
    ("actions/first-interaction", "GitHub's issues"),
    ("release-drafter/release-drafter", "GitHub's releases"),
    ("geekyeggo/delete-artifact", "GitHub's storage"),
    ("slackapi/slack-github-action", "Slack"),
    ("rtcamp/action-slack-notify", "Slack"),
    ("zzak/action-discord", "Discord"),
    // It would open a shell on this machine to whoever has its address.
    ("mxschmitt/action-tmate", "tmate"),
];

const SECRETS: [&str; 7] =
    ["CODECOV_", "COVERALLS_", "CODACY_", "QLTY_", "SONAR_", "SLACK_", "DISCORD_"];

/// `name` is in lower case, with no ref.
pub fn service_of(name: &str) -> Option<&'static str> {
    ACTIONS.into_iter().find(|(start, _)| name.starts_with(start)).map(|(_, service)| service)
}

/// Whether a secret of this name is for one of them.
pub fn owns_secret(name: &str) -> bool {
    SECRETS.iter().any(|start| name.to_uppercase().starts_with(start))
}
