import json
import sys
from base64 import b64encode

import pytest
from helpers import stored_bytes
from session_scripts import Live, shell, transcript

from contexa import Window
from contexa._home.settings import Settings
from contexa._secrets.scrubber import MARK, Scrubber, scrub

# Put together here, so that no scanner takes this file for a leak.
BODY = "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6uX9b"
KEYS = ["sk-ant-api03-" + BODY, "sk-proj-" + BODY, "sk-" + BODY, "ghp_" + BODY[:36], "github_pat_" + BODY, "hf_" + BODY]
KEYS += [
    "AKIA" + BODY.upper()[:16],
    "AIza" + BODY[:35],
    "xoxb-1234-" + BODY,
    "sk_live_" + BODY,
    f"eyJ{BODY}.eyJ{BODY}.{BODY}",
]


@pytest.mark.parametrize("key", KEYS, ids=lambda key: key[:8])
def test_providers_keys_go(key):
    assert scrub(f'use "{key}", or\\n{key}') == f'use "{MARK}", or\\n{MARK}'


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("postgres://app:{}@db:5432/x", "s3cr3t"),
        ("redis://:{}@cache", "p@ss"),
        ('{{"name":"API_KEY","value":"{}"}}', BODY[:33]),
        ('{{\\"key\\":\\"API_KEY\\",\\"value\\":\\"{}\\"}}', BODY[:33]),
        ('{{"value":"{}","name":"API_KEY"}}', BODY[:33]),
        ('{{"Name": "/shop/db/password", "Type": "SecureString", "Value": "{}"}}', "hunter2"),
        ('{{"ParameterKey":"DBPassword","ParameterValue":"{}"}}', "hunter2"),
        ("ParameterKey=ApiToken,ParameterValue={} --debug", BODY[:33]),
        ('setx API_KEY "{}"', BODY[:15]),
        ("aws configure set aws_secret_access_key {}", BODY[:15]),
        ("| API key | {} |", BODY[:15]),
        ('sql.Open("mysql", "app:{}@tcp(db:3306)/shop")', "p@ss1"),
        ('{{"key": "{}"}}', BODY[:32]),
        ("PAT: {}", BODY),
        ("export DB_PASSWORD={}", "correcthorse"),
        ("AWS_SECRET_ACCESS_KEY={}", BODY),
        ('{{"password": "{}"}}', "open sesame"),
        ("password: {}\nuser: app", "hunter2"),
        ("-{}\n+removed", KEYS[3]),
        ("\x1b[1m{}", KEYS[0]),
        ('os.environ["DB_PASSWORD"] = "{}"', "Zq9xLm2kk"),
        ('const apiKey: string = "{}"', BODY),
        ("vault put secret password={}", "Zq9xLm2kk"),
        ("DB_PASSWORD={} && make", "Xk9.mQ&2v(Lp"),
        ("AWS_SECRET_ACCESS_KEY={}", "/" + BODY),
        ("<password>{}</password>", "hunter2"),
        ("curl -s -u admin:{} host", "hunter2"),
        ("mysql -u root -p{} db", "hunter2"),
        ("-----BEGIN PRIVATE" + " KEY-----{}\n[cut]", f"\n     2\t{BODY}\n     3\t{BODY}"),
        ("api_key = '{}'", "4f9a81c2d7e34b60"),
        ("mysql --password {} db", "hunter2"),
        ("https://api.test/v1?access_token={}&page=2", BODY),
        ("curl -H 'Authorization: Bearer {}'", BODY),
        ("-----BEGIN RSA PRIVATE" + " KEY-----{}-----END RSA PRIVATE KEY-----", f"\n{BODY}\n{BODY}==\n"),
        ("-----BEGIN PRIVATE" + " KEY-----{}\n[output cut]", f"\n{BODY}\n{BODY}"),
        ("**Password:** {}", "Zq9xLm2kk"),
        ("**Password**: `{}`.", "Zq9xLm2kk"),
        ("- API key: `{}`", BODY),
        ("| `DB_PASSWORD` | `{}` | yes |", "Zq9xLm2kk"),
        ("İİİ the admin password is {} for now", "hunter2"),
        ("set the token to {}", BODY),
        ("MAILGUN_KEY={}", "4f9a81c2d7e34b604f9a81c2d7e34b60"),
        ("DB_PASSWORD_PROD={}\r\nPORT=1", "Ab3;x,9Zq"),
        ("API_TOKEN_GITHUB={}", BODY),
        ("DB_PW={}", "%Zq9xLm2kk"),
        ("ENV DB_PASSWORD {}", "correcthorse"),
        ("SECRET_KEY = '{}'", 'django-insecure-a3$(k"9x2_m#q'),
        ("  POSTGRES_PASSWORD: {}", "vKqzTmwRbxLpnd"),
        ("password: |\n  {}", "Zq9xLm2kk"),
        ("- name: DB_PASSWORD\n  value: {}", "Zq9xLm2kk"),
        ('{{"name": "API_KEY", "value": "{}"}}', BODY),
        ('{{\\"password\\": \\"{}\\"}}', "hunter2"),
        ("data:\n  URL: {}\nkind: Secret\n---\ndata:\n  URL: plain", "cG9zdGdyZXM="),
        ("client-key-data: {}", b64encode(f"-----BEGIN RSA PRIVATE KEY-----{BODY}".encode()).decode()),
        ('{{"auth": "{}"}}', b64encode(b"app:hunter22").decode()),
        ("Server=db;Pwd={};User Id=sa", "Zq9xLm2kk"),
        ("mongodb://app:{}@db/x", "ab/Zq9xLm2kk"),
        ("Set-Cookie: sid{}", f"={BODY}"),
        ("machine h login app password {}", "Zq9xLm2kk"),
        ("ALTER USER app WITH PASSWORD '{}';", "hunter"),
        ("CREATE USER app IDENTIFIED BY '{}';", "hunter"),
        ("aws configure set aws_secret_access_key {}", BODY),
        ("docker login -u app -p {} host", "Zq9xLm2kk"),
        ("sshpass -p {} ssh host", "hunter"),
        ("here's my key: {}", BODY),
        ("Use this key {} for now.", BODY),
        ("here is the new token:\n\n```\n{}\n```", BODY),
        ("Key: {}", BODY),
        ("here's the token for the bot, don't share it: {}", BODY),
        ("the db password's {}", "hunter22"),
        ("log in as admin with {}", "hunter22"),
        ('login.setPassword("{}")', "hunter22"),
        ("my key is {}.", "4f9a81c2d7e34b60" * 2),
        ("the API key for the weather service is {}", "4f9a81c2d7e34b60" * 2),
        ("the token you need for deploys is `{}`", BODY),
        ("the password for the staging db is {}", "Summer2031!"),
        ("Password for ada@shop.test: {}", "hunter22"),
        ("[sudo] password for ada: {}", "Zq9xLm2kk"),
        ("try with password {}, please", "hunter22"),
        ("pw {}", "Zq9xLm2kk"),
        ("API Key - {}", BODY),
        ("Password → {}", "hunter22"),
        ("creds: admin / {}", "hunter22"),
        ("username/password: admin / {}", "Zq9xLm2kk"),
        ("use {} as the password", "hunter22"),
        ("{} is my API key", BODY),
        ("AWS Secret Access Key [None]: {}", BODY),
        ("AWS Secret Access Key [****************uX9b]: {}", BODY),
        ('os.getenv("API_KEY", "{}")', BODY),
        ("os.environ.get('DB_PASSWORD', default='{}')", "hunter22"),
        ("process.env.JWT_SECRET || '{}'", BODY),
        ("define('DB_PASSWORD', '{}');", "hunter22"),
        ("${{API_KEY:-{}}}", BODY),
        ('<add key="ApiKey" value="{}" />', BODY),
        ("https://api.test/v1?q=1&key={}&page=2", BODY),
        ("git clone https://{}@host/x.git", BODY),
        ("echo {} | sudo -S true", "hunter"),
        ("printf '%s' '{}' | docker login -u app --password-stdin", "open sesame"),
        ("sudo -S true <<< '{}'", "hunter"),
        ("gh secret set DEPLOY --body {}", "hunter22"),
        ("openssl pkcs12 -passin pass:{} -in a", "hunter"),
        ("sqlcmd -S db -U sa -P {}", "hunter22"),
        ("htpasswd -bc users ada {}", "hunter22"),
        ('get(url, auth=("ada", "{}"))', "hunter22"),
        ("\x1b[32mAPI_KEY\x1b[0m=\x1b[1m{}\x1b[0m", BODY),
        ("DB_\x1b[01;31m\x1b[KPASS\x1b[m\x1b[KWORD={}", "hunter"),
        ("数据库密码是{}，请登录", "hunter22"),
        ("密钥：{}", BODY),
        ("パスワードは {} です", "Zq9xLm2kk"),
        ("Пароль от базы: {}", "hunter22"),
        ("Das Passwort ist {}", "hunter22"),
        ("la contraseña es {}", "hunter22"),
        ("mot de passe : {}", "hunter22"),
    ],
)
def test_secrets_in_context_go_and_the_context_stays(template, secret):
    assert scrub(template.format(secret)) == template.format(MARK) == scrub(template.format(MARK))


@pytest.mark.parametrize(
    "text",
    [
        "commit 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b, id 123e4567-e89b-12d3-a456-426614174000",
        "task-run_integration_suite_for_every_backend_2024 risk-assessment-of-the-entire-system-2024",
        "API_KEY=your-key-here TOKEN=$GITHUB_TOKEN password=<password> secret: ${{ secrets.NPM }}",
        "token = get_token(user)\npassword: str\nself.api_key = config.api_key\nconnect(password=password)",
        "--- PASS: TestSync2Way (0.01s); TOKEN=$(cat file) SECRET=/run/secrets/db pass the token here",
        "max_tokens=40960000 if token == 'abc12345def': pass",
        'password = os.environ["DB_PASSWORD"]; getpass("Password: "); TOKEN = "GITHUB_TOKEN"',
        "postgres://user:password@host and http://localhost:8080/a@b",
        f"signature: {BODY * 4} nextPageToken={BODY}",
        "pub token: Erc20Token,\nprivate_key: X448Ed25519PrivateKey\naccess_token: OAuth2Token\npassword: Uint8Array;",
        'render_pass = "shadow"; self.password = new_password2; f({password: hashedPassword!, b})',
        "let private_key = vec![0u8; 32]; verdict = ok ? 'pass' : 'fail'; token = user?.oauth2Token",
        "The password is required. The token is base64-encoded, and the password is SHA256-hashed.",
        "| password | varchar(255) |\n| `API_KEY` | Needed for v2 |\n- **Password:** at least 8 characters",
        f"CACHE_KEY={BODY} PUBLIC_KEY={BODY} TOKEN_FILE=/run/token2 API_KEY_HEADER=X-Api-Key2 PWD=/home/ada2",
        '{"password": "Must be 8 characters or more"}; mysql -P3306 --protocol tcp; mkdir -p build2024',
        "The public key is " + BODY + ". The key commit is 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b.",
        "The password for the user is stored in auth2.py, with password argon2id. The token for it is refreshTokenV2.",
        "Password for 'https://ada@host:8080':\n * user/fix-2-credential-helper -> user/fix-2-credential-helper",
        "echo hello | sudo tee file; getenv('TOKEN_URL', 'https://a.test/v2'); line42 is the key part",
    ],
)
def test_hashes_names_placeholders_and_code_stay(text):
    assert scrub(text) == text


def test_run_and_import_scrub_and_log_ota_does_not(cli, files, tmp_path):
    cli("run", "--", sys.executable, "-c", f"print('{KEYS[0]}')")
    (tmp_path / "chat").write_text(json.dumps([{"role": "user", "content": f"Use {KEYS[0]}"}]))
    cli("import", "chat")
    assert BODY not in str(stored_bytes(files.gcc_dir))
    assert files.log_ota(KEYS[0], "", "") == files.steps()[-1]


@pytest.mark.posix("it runs echo, sh and cat")
def test_users_add_patterns_exclude_paths_or_turn_it_off(cli, files):
    settings = files.gcc_dir / "settings.json"
    settings.write_bytes(json.dumps({"secret_patterns": [r"ACME-\d+"], "exclude_paths": [".env"]}).encode("utf-8-sig"))
    (files.root / ".env").write_text("PLAIN=words")
    cli("run", "--", "echo", "ACME-42", ".environment")
    cli("run", "--", "sh", "-c", "cat .env*")
    settings.write_text('{"scrub": false}')
    cli("run", "--", sys.executable, "-c", f"print('{KEYS[0]}')")
    assert [step.observation for step in files.steps()] == [
        f"{MARK} .environment\n",
        "[REDACTED: the path is excluded]",
        f"{KEYS[0]}\n",
    ]


def test_an_import_does_not_double_what_a_hook_scrubbed(files):
    request, place = "Log in. **Password:** Zq9xLm2kk", {"sessionId": "one", "cwd": str(files.root)}
    Live(files.root, "one", prompt_id="turn").ask(request)
    row = {"type": "user", "uuid": "a", "promptId": "turn", "message": {"role": "user", "content": request}, **place}
    (files.root / "one.jsonl").write_text(json.dumps(row) + "\n")
    files.import_transcript(files.root / "one.jsonl")
    assert [step.observation for step in files.steps()] == [f"Log in. **Password:** {MARK}"]


@pytest.mark.parametrize(
    ("action", "output", "secret"),
    [
        ("$ echo $API_KEY", "{}\n", BODY),
        ('Bash command: echo "key is ${OPENAI_KEY}" && ls', "key is {}\nREADME.md", BODY),
        ("Bash command: printenv DB_PASSWORD", "{}", "swordfish"),
        ("Bash command: docker exec db cat /run/secrets/db", "{}", "hunter22"),
        ("Read file_path: /home/ada/.vault-token", "     1\t{}", BODY),
        ("$ kubectl get secret db -o jsonpath='{.data.password}' | base64 -d", "{}", "Xk9.mQ&2v(Lp"),
        ('shell command: ["bash", "-lc", "gh auth token"]', "Exit code: 0\nOutput:\n{}\n", "4f9a81c2d7e34b60"),
        ("$ aws ssm get-parameter --name db --with-decryption", '{{\n  "Value": "{}",\n  "Version": 1\n}}', "hunter22"),
        ("$ kubectl exec app -- sh -c 'echo $API_KEY'", "{}", BODY),
        ("$ env | grep API_KEY | cut -d= -f2", "{}", BODY),
        ("$ terraform output -raw db_password", "{}", BODY + "=="),
        ("$ jq -r .client_secret app.json", "{}", BODY),
        ("""$ python -c 'import os; print(os.environ["API_KEY"])'""", "{}", BODY),
    ],
)
def test_what_a_call_was_made_to_print_goes(action, output, secret):
    assert Scrubber(Settings()).call(output.format(secret), action) == (output.format(MARK), action)


@pytest.mark.parametrize(
    ("action", "output"),
    [
        ("$ git rev-parse HEAD", "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b"),
        ("$ echo ${API_KEY:+present}", "present"),
        ("$ echo $TOKEN_FILE", "/run/token2"),
        ("$ cat /run/secrets/db", "cat: /run/secrets/db: No such file or directory"),
        ("$ cat src/token.py", "sha256sum\n"),
        ("$ kubectl get secrets", "NAME\ndb-v2-login"),
    ],
)
def test_other_output_stays(action, output):
    assert Scrubber(Settings()).call(output, action) == (output, action)


REPEATED = "The admin password is Zq9x&Lm2kk.", shell("./login.sh -pZq9x&Lm2kk", "ok"), "In with `Zq9x&Lm2kk`."


@pytest.mark.parametrize("is_live", [True, False])
def test_a_value_recognised_once_goes_from_the_rest_of_its_session(files, tmp_path_factory, is_live):
    request, call, reply = REPEATED
    if is_live:
        session = Live(files.root, "one")
        session.ask(request)
        session.call(*call)
        assert "Lm2kk" not in str(stored_bytes(files.gcc_dir))  # nor does it wait in the spool
        session.reply(reply)
    else:
        files.import_transcript(transcript(tmp_path_factory.mktemp("past"), "one", [(request, [call], reply)]))
    assert files.steps()[-1].action.endswith(f"./login.sh -p{MARK}")
    assert "Lm2kk" not in str(stored_bytes(files.gcc_dir))


def test_a_value_from_an_excluded_file_is_known_too_but_a_word_is_not():
    scrubber = Scrubber(Settings())
    scrubber.call("DB_PASSWORD=postgres\nADMIN_PASSWORD=hunter22", "$ cat .env")
    assert scrubber.text("é postgres takes hunter22, not hunter222") == f"é postgres takes {MARK}, not hunter222"


def test_a_window_scrubs_what_it_stores_and_sends_what_it_was_given(ws):
    call = {"id": "1", "type": "function", "function": {"name": "bash", "arguments": '{"command": "cat .env"}'}}
    messages = [
        {"role": "user", "content": REPEATED[0]},
        {"role": "assistant", "content": "Trying Zq9x&Lm2kk.", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "MODE=plain"},
    ]
    Window(ws, 2000).record(messages[:2])
    assert Window(ws, 2000).fit(messages) == messages
    assert [(step.observation, step.thought) for step in ws.steps()] == [
        (f"The admin password is {MARK}", ""),
        ("[REDACTED: the path is excluded]", f"Trying {MARK}."),
    ]


def test_a_fork_knows_the_secrets_of_its_parent(files):
    Live(files.root, "parent").ask(REPEATED[0])
    fork = Live(files.root, "fork")
    fork.send("SessionStart", source="fork")
    fork.call(*REPEATED[1])
    assert files.steps()[-1].action.endswith(f"./login.sh -p{MARK}")
