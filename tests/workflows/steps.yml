on: push
env: { TOP: top, BOTH: top }
jobs:
  steps:
    runs-on: ubuntu-latest
    env: { BOTH: job }
    steps:
      - run: say "before the checkout:" $(ls -A)
      - uses: actions/checkout@v5
      - run: say "after it:" $(cat file) $GITHUB_EVENT_NAME $GITHUB_REF $GITHUB_REF_NAME $GITHUB_JOB $CI $RUNNER_OS
        working-directory: sub
      - run: say "$TOP $BOTH ${{ env.BOTH }} ${{ vars.MODE }} ${{ vars.NONE }}"
        env: { BOTH: step }
      - id: write
        run: |
          mkdir bin; printf '#!/bin/sh\necho own' > bin/tool; chmod +x bin/tool
          echo "$PWD/bin" >> "$GITHUB_PATH"
          printf 'BOTH=a=b\nLINES<<END\none\n\ntwo<<X\nEND\n' >> "$GITHUB_ENV"
          echo 'my-key=a b' >> "$GITHUB_OUTPUT"
          echo '::set-output name=old::50%25'
          say "not yet: $BOTH"
      - run: say "$BOTH $(tool) $(printf %s "$LINES" | tr '\n' '|') ${{ steps.write.outputs.my-key }} ${{ steps.write.outputs.old }}"
      - run: false | true; say "no pipefail by default"
      - { id: piped, shell: bash, run: 'false | true; say "never"', continue-on-error: true }
      - { shell: sh, run: 'say "sh: $-"' }
      - { shell: 'perl {0}', run: 'system "say", "perl", 6 * 7' }
      - { id: skipped, if: steps.piped.conclusion == 'failure', run: say never }
      - run: say ${{ steps.piped.outcome }} ${{ steps.piped.conclusion }} ${{ steps.skipped.outcome }} ${{ job.status }}
      - run: exit 3
      - run: say never
      - { if: failure(), run: 'say "on failure: ${{ job.status }}"' }
      - { if: cancelled(), run: say never }
      - { if: '!cancelled()', run: say unless cancelled }
