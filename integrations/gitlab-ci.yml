# Include this file, and give both jobs the image and the credentials of the job that plans.
# The image needs git, Python 3.11 or later, and Terraform or OpenTofu.
#
#   CODEMOD_SOURCE   what pip installs, such as git+https://HOST/GROUP/tf-template-codemod.git@TAG
#   CODEMOD_PATH     the folder that holds the stacks; by default the whole repository
#   CODEMOD_STACK    a pattern for --stack; by default every stack

.codemod:
  variables:
    GIT_DEPTH: "0"
  before_script:
    - CODEMOD_HOME=$(mktemp -d)
    - python3 -I -m venv "$CODEMOD_HOME"
    - '"$CODEMOD_HOME/bin/pip" install --quiet "${CODEMOD_SOURCE:?Set CODEMOD_SOURCE to what pip should install}"'

codemod:rehearse:
  extends: .codemod
  stage: test
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - |
      status=0
      "$CODEMOD_HOME/bin/codemod" rehearse --format markdown --stack "${CODEMOD_STACK:-*}" -- "${CODEMOD_PATH:-.}" \
        >codemod-rehearsal.md || status=$?
      cat codemod-rehearsal.md
      exit "$status"
  artifacts:
    when: always
    expose_as: codemod rehearsal
    paths: [codemod-rehearsal.md]

# It runs before every other stage, since `init -lockfile=readonly` fails until state is clean.
# GitLab starts no pipeline that has only such jobs: without others on this branch, give it `stage: deploy`.
codemod:state:
  extends: .codemod
  stage: .pre
  resource_group: codemod-state
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - git remote set-head origin -- "$CI_DEFAULT_BRANCH"
    - '"$CODEMOD_HOME/bin/codemod" state --apply --stack "${CODEMOD_STACK:-*}" -- "${CODEMOD_PATH:-.}"'
