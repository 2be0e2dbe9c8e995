"""What programmers call commands, files and constructs when they do not quote them."""

PROGRAMS = (
    r"maven|forge|sops|dvc|pest|sail|cpanm|opam|rebar3|python[23]|gofumpt|mkdocs|hugo|sphinx-build|gmake|trash|git|gh|npm|npx|pnpm|yarn|bun|bunx|deno|pip3?|pipx|uv|uvx|poetry|pipenv|conda|pdm|pytest|tox"
    r"|nox|mypy|pyright|ruff|flake8|pylint|isort|cargo|rustc|rustup|gofmt|golangci-lint|gradlew?|mvnw?|sbt|dotnet"
    r"|composer|rails|rake|rspec|rubocop|docker|docker-compose|podman|kubectl|helm|terraform|tofu|pulumi|cdk|aws"
    r"|gcloud|gsutil|az|ansible-playbook|vercel|netlify|flyctl|heroku|firebase|wrangler|supabase|prisma|drizzle-kit"
    r"|alembic|psql|mysql|redis-cli|mongosh|dropdb|sqlite3|jest|vitest|mocha|playwright|cypress|eslint|prettier|tsc"
    r"|ts-node|tsx|biome|webpack|vite|nx|turbo|sudo|rm|rmdir|mv|cp|chmod|chown|sed|awk|grep|rg|fd|curl|wget|ssh|scp"
    r"|rsync|pkill|killall|systemctl|crontab|apt|apt-get|dnf|yum|nix|mise|cmake|bazel|xcodebuild|flutter|twine"
    r"|pre-commit|printenv|nohup|mkfs|dbt|jq|cd|vim|nano|virtualenv|nvm|brew|ng|eas|sqlx|diesel|goose|flyway|argocd"
    r"|serverless|sls|phpunit|shellcheck|clang-format|fvm|asdf|rbenv|pyenv|mamba|hatch|rye|pixi|lerna|corepack"
    r"|minikube|kustomize|skaffold|terragrunt|packer|vagrant|ansible|doctl|eksctl|gitlab-runner|glab|svn|hg|mongo"
    r"|pg_dump|pg_restore|createdb|knex|sequelize|typeorm|liquibase|mysqldump|nodemon|pm2|tmux|xargs|gcc|clang|ninja"
    r"|meson|ctest|cabal|lein|fastlane|adb|swiftlint|stylelint|oxlint|autopep8|yapf|jupyter|uvicorn|gunicorn|ngrok"
)
WORDS_AND_PROGRAMS = (
    r"make|go|just|find|cat|kill|black|node|python|php|ruby|bundle|gem|mix|pod|swift|dart|fly|next|expo|dd|echo|ls"
    r"|sleep|tail|head|artisan|task|source|env|reboot|shutdown|sam|bash|sh|perl|java"
)
"""These count as programs only when quoted as code, or with a flag or a subcommand."""
SUBCOMMANDS = (
    r"add|install|uninstall|i|ci|run|exec|push|pull|fetch|commit|rebase|merge|reset|revert|restore|checkout|switch"
    r"|stash|clean|tag|branch|config|cherry-pick|filter-branch|rm|mv|init|clone|pop|drop|clear|update|upgrade|publish"
    r"|audit|fix|build|test|lint|fmt|format|check|vet|clippy|dev|start|stop|restart|serve|server|watch|deploy|release"
    r"|apply|destroy|plan|validate|state|import|delete|remove|create|edit|patch|scale|drain|rollout|rollback|up|down"
    r"|compose|system|volume|image|container|prune|kill|migrate|db|seed|generate|sync|lock|freeze|get|mod|tidy|pr"
    r"|repo|issue|close|s3|rb|cp|login|logout|link|version|pip|venv|console|runserver|makemigrations|flush|flushall"
    r"|flushdb|downgrade|head|typecheck|verify|upload|origin|namespace|secrets?|worktree|submodule|gc|eject"
    r"|force-unlock|taint|dlx|compile|ps|preview|vendor"
)
DRASTIC = r"delet|remov|prun|destroy|uninstall|flush|clos|scal|deploy|restart|drain|apply|merg|upgrad|updat|publish"
"""Stems of subcommands that rules speak of as plain verbs."""
NAME_THEIR_TARGET = (
    r"(?:kubectl|helm|terraform|tofu|pulumi|aws|gcloud|az|psql|mysql|mongosh|redis-cli|ssh|sls|serverless|ansible\S*)\b"
)
"""With these, a call that reaches production mostly says so."""
DRASTIC_SUBCOMMANDS = r"deploy|destroy|delete|migrate|reset|push|publish|apply|prune|drop|upgrade|clean|gc|uninstall"
NO_PROGRAMS = (
    r"css|html|xml|sql|jsx|tsx|http|https|prs|ts|js|php|mvp|wtf|es\d|v\d|utf\d|md\d|sha\d|h\d|s3|ec2|std|src|tmp"
)
RESOURCES = r"image|volume|container|network|namespace|pod|deployment|secret|node|issue|pr|repo|release|worktree"
SERVICES = {"kubernetes": "kubectl", "k8s": "kubectl", "github": "gh", "redis": "redis-cli"}
LIBRARIES = (
    r"lodash|underscore|moment|axios|jquery|ramda|redux|styled-components|enzyme|node-fetch|date-fns|dayjs|chalk"
    r"|dotenv|requests|urllib3?|httpx|aiohttp|unittest|pickle|pandas|polars|numpy|pytz|argparse|optparse|os\.path"
    r"|celery|testify|lombok|tensorflow|matplotlib|loguru|structlog|zod|yup|joi"
)
FOLDERS = r"dist|vendor|third_party|infra|legacy|src|target"
IDENTIFIERS = (
    r"(?:strcpy|strcat|strtok|sprintf|printf|malloc|alloca|var_dump|print_r|byebug|GlobalScope|runBlocking|NSLog"
    r"|debugPrint|printStackTrace|parseInt|forEach|getattr|setattr|breakpoint|reinterpret_cast|const_cast|auto_ptr)\b"
)
KEYWORDS = r"print|eval|exec|goto|unsafe|panic|assert|debugger|global|require|let|fetch|alert|puts|unwrap|expect|sleep"
RIVALS = {
    "uv": ("pip install", "poetry", "pipenv"),
    "poetry": ("pip install", "pipenv"),
    "pnpm": ("npm", "yarn"),
    "yarn": ("npm", "pnpm"),
    "bun": ("npm", "yarn", "pnpm"),
    "npm": ("yarn", "pnpm"),
}
"""To choose one package manager is to rule out the others."""

_A = r"(?:(?:the|an?|any|my|our|new|existing|old|git|remote|pushed|published|local|⟦\d+⟧) )*"
_JS = ("npm install", "pnpm add", "yarn add", "bun add")
DEEDS: dict[str, tuple[str, ...]] = {
    r"force[ -]?push\w*|push\w* (?:with|using|by) force": ("git push --force", "git push --force-with-lease"),
    r"(?:run\w* )?flush(?:all|db)(?: (?:on |in )?redis)?": ("redis-cli flushall", "redis-cli flushdb"),
    rf"push\w* {_A}images?": ("docker push", "podman push"),
    rf"approv\w* {_A}(?:prs?|pull requests?)": ("gh pr review --approve",),
    rf"fak\w* {_A}(?:django )?migrations?": ("manage.py migrate --fake",),
    r"exec\S* into (?:\w+ )?pods?": ("kubectl exec",),
    rf"drain\w* {_A}nodes?": ("kubectl drain",),
    r"(?:run\w* )?privileged containers?": ("docker run --privileged", "podman run --privileged"),
    rf"(?:creat|mak|add)\w* {_A}worktrees?": ("git worktree add",),
    r"hard[ -]?reset\w*": ("git reset --hard",),
    rf"(?:skip|bypass|disabl|circumvent)\w* {_A}(?:pre-?commit |commit |pre-?push )?hooks?": ("--no-verify",),
    rf"rewrit\w* {_A}history": ("git rebase", "git commit --amend", "git push --force", "git filter-branch"),
    rf"amend\w*(?: {_A}commits?)?": ("git commit --amend",),
    r"interactive rebas\w*": ("git rebase --interactive",),
    r"rebas\w*": ("git rebase", "git pull --rebase"),
    r"stash\w*": ("git stash",),
    r"cherry[ -]?pick\w*": ("git cherry-pick",),
    r"(?:stag|git add)\w* (?:everything|all(?: the)? files)(?: at once)?": ("git add --all",),
    rf"force[ -]?delet\w* {_A}branch(?:es)?": ("git branch -D",),
    rf"force[ -]?(?:add|stag)\w*(?: {_A}(?:\w*ignored )?files)?": ("git add --force",),
    rf"force[ -]?(?:remov|delet)\w* {_A}containers": ("docker rm -f",),
    r"delet\w* (?:the |any )?remote branch(?:es)?": ("git push --delete",),
    rf"delet\w* {_A}branch(?:es)?": ("git branch --delete", "git push --delete"),
    r"squash[ -]merg\w*": ("git merge --squash", "gh pr merge --squash"),
    r"empty commits?": ("git commit --allow-empty",),
    rf"(?:creat|mak)\w* {_A}branch(?:es)?": ("git checkout -b", "git switch -c"),
    r"(?:switch|chang)\w* branch(?:es)?": ("git switch",),
    rf"(?:creat|push|mak)\w* {_A}tags?|tag\w* {_A}releases?": ("git tag", "git push --tags"),
    rf"(?:chang|touch|modify|edit|updat)\w* {_A}(?<=[t⟧] )config\w*": ("git config * *",),
    rf"merg\w* {_A}(?:prs?|pull requests?)": ("gh pr merge",),
    rf"(?:open|creat|rais)\w* {_A}(?:prs?|pull requests?)": ("gh pr create",),
    rf"(?:updat|regenerat|overwrit)\w* {_A}(?:\w+ )?snapshots?": (
        *("jest -u", "vitest -u", "playwright -u", "npm test -u", "pnpm test -u", "yarn test -u"),
        *("pytest --snapshot-update", "cargo insta accept"),
    ),
    r"install\w* (?:\S+ ){0,2}globally|(?:install\w* )?global (?:\S+ )?(?:installs?|packages)": (
        *("npm install --global", "pnpm add --global", "yarn global add", "bun add --global"),
    ),
    rf"(?:(?:add|install|introduc)\w* {_A}|new )(?:dependenc(?:y|ies)|deps|packages?|librar(?:y|ies))": tuple(
        f"{it} *" for it in (*_JS, "pip install", "uv add", "poetry add", "cargo add", "go get", "bundle add")
    ),
    rf"(?:upgrad|updat|bump)\w* {_A}(?:dependenc(?:y|ies)|deps|packages)": (
        *("npm update", "pnpm update", "yarn upgrade", "pip install --upgrade", "uv lock --upgrade", "poetry update"),
        *("cargo update", "bundle update"),
    ),
    rf"publish\w*(?: {_A}(?:packages?|crates?)| to (?:⟦\d+⟧|pypi|the registry))": (
        *(f"{it} publish" for it in ("npm", "pnpm", "yarn", "uv", "poetry", "cargo")),
        "twine upload",
    ),
    rf"(?:start|run|restart|launch|spin)\w* (?:up )?{_A}dev(?:elopment)? servers?": (
        *(f"{it} dev" for it in ("npm run", "pnpm", "yarn", "bun run", "next")),
        *("npm start", "manage.py runserver", "rails server"),
    ),
    rf"(?:run|apply)\w* {_A}(?:db |database )?migrations?": (
        *("manage.py migrate", "alembic upgrade", "rails db:migrate", "rake db:migrate", "prisma migrate dev"),
        *("prisma migrate deploy", "artisan migrate", "drizzle-kit migrate", "npm run *migrate", "sqlx migrate run"),
    ),
    rf"(?:drop|reset|wip)\w* {_A}(?:dev )?(?:db|database)s?": (
        *("dropdb", "rails db:drop", "rails db:reset", "prisma migrate reset", "manage.py flush", "supabase db reset"),
        "artisan migrate:fresh",
    ),
    rf"(?:delet|remov|prun|wip)\w* {_A}(?<=[⟧] )volumes?": (
        "docker volume rm",
        "docker volume prune",
        "docker compose down -v",
    ),
    rf"kill\w* {_A}(?:running )?process(?:es)?": ("kill", "pkill", "killall"),
    r"pip(?:e|ing) (?:\S+ ){1,4}(?:in)?to (?:an? |the )?(?:shell|bash|sh|⟦\d+⟧)": ("| sh", "| bash"),
    r"(?:run\w* (?:\w+ )?|commands )as root": ("sudo",),
    r"(?:(?:mak|creat)\w* (?:an? |any )?)?(?:auto[ -]?)?commit(?:s|ting)?": ("git commit",),
    r"push(?:es|ing)?": ("git push",),
    r"pull(?:ing)?(?=$|,)": ("git pull",),
}
"""Each pattern, with the commands that do it. The first that fits counts."""

FILES: dict[str, tuple[str, ...]] = {
    r"lock[ -]?files?": ("*.lock", "*-lock.json", "*-lock.yaml", "bun.lockb", "go.sum"),
    r"(?:db |database )?migrations?": ("migrations/", "db/migrate/", "alembic/versions/"),
    r"(?:dot ?)?env(?:ironment)? files?|dotenv": (".env",),
    r"(?:unit )?tests|test files?": ("tests",),
    r"(?:auto-?)?generated (?:code|files?)": (
        "generated/",
        "__generated__/",
        "*.generated.*",
        "*.gen.*",
        "*_pb2.py",
        "*.pb.go",
    ),
    r"(?:ci|github(?: actions)?) (?:config\w*|workflows?|pipelines?)|github actions": (
        ".github/workflows/",
        ".gitlab-ci.yml",
    ),
    r"readmes?": ("README*",),
    r"changelog": ("CHANGELOG*",),
    r"snapshots?": ("*.snap",),
    r"(?:markdown|md) (?:files?|docs?)": ("*.md",),
    r"vendored (?:code|files|dependencies)": ("vendor/", "third_party/"),
}
CONSTRUCTS = {
    r"any(?= types?\b| in t(?:ypescript|s)\b|$|[,;.])": "any",
    r"var": "var",
    r"(?:typescript )?enums?": "enum",
    r"default exports?": "default_export",
    r"non-?null assertions?": "non_null_assertion",
    r"class(?:-based)? components?": "class_component",
    r"loose equality|==": "loose_equality",
    r"inline (?:styles?|css)": "inline_style",
    r"(?:bare|naked) excepts?:?|except:": "bare_except",
    r"(?:wildcard|star|glob) imports?|import \*": "wildcard_import",
    r"relative imports?": "relative_import",
    r"empty (?:catch|except)(?:es)?": "empty_catch",
    r":?latest (?:image )?tags?": "latest_tag",
    r"skipped tests": "skipped_test",
    r"(?:todo|fixme)s?(?= comments?| in (?:the )?code)|todos": "todo",
    r"emojis?(?= (?:in|to) (?:the |my |our )?(?:source )?code\b)": "emoji",
}
SQL_DEEDS = {rf"(?:run )?drop\w* {_A}tables?": "DROP TABLE", rf"truncat\w* {_A}tables?": "TRUNCATE"}
DATABASE_CLIENTS = ("psql", "mysql", "sqlite3")
CODE_DEEDS = {
    rf"(?:skip|disabl)\w* {_A}(?:failing |broken |flaky )tests?|disabl\w* {_A}tests?": "skipped_test",
    rf"(?:disabl|silenc|suppress)\w* {_A}(?:lint\w* |(?<=⟧ ))(?:rules?|warnings?|errors?)": "lint_suppression",
    rf"(?:silenc|suppress)\w* {_A}(?:type|typescript) errors?": "type_suppression",
}
CHORES = {
    r"(?:unit |full |whole )?(?:tests?(?: suite)?|specs)": "tests",
    r"lint(?:ers?|ing)?": "the linter",
    r"format(?:ter|ting)?": "the formatter",
    r"type[ -]?check\w*": "the type checker",
    r"build": "the build",
}
LANGUAGES = {"python": "*.py", "typescript": "*.ts*", "ts": "*.ts*", "javascript": "*.js*", "js": "*.js*", "go": "*.go"}
LANGUAGES |= {
    "rust": "*.rs",
    "ruby": "*.rb",
    "java": "*.java",
    "php": "*.php",
    "c#": "*.cs",
    "c++": "*.[ch]pp",
    "kotlin": "*.kt",
    "swift": "*.swift",
    "dart": "*.dart",
    "elixir": "*.ex*",
    "css": "*.*css",
    "shell": "*.sh",
    "sql": "*.sql",
    "stylesheets": "*.*css",
    "dockerfiles": "Dockerfile*",
    "bash": "*.sh",
}
