use proptest::prelude::*;

use super::*;
use crate::testing::seeded;

/// Built here, so that no scanner takes the source for a leak.
fn key(prefix: &str) -> String {
    format!("{prefix}{}", "Zq7".repeat(12))
}

/// Each line has its secrets between `«` and `»`. Exactly those must go.
#[track_caller]
fn assert_marked(lines: &str) {
    let wrong: Vec<_> = lines
        .lines()
        .map(|line| line.trim().replace('¶', "\n"))
        .filter_map(|line| {
            let clean = redact(&line.replace(['«', '»'], ""));
            let expected: Vec<_> = line.split(['«', '»']).step_by(2).collect();
            (clean != expected.join(MARK)).then(|| format!("{line}\n  {clean}"))
        })
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn issued_keys_go() {
    for prefix in [
        "sk-",
        "sk-ant-",
        "ghp_",
        "github_pat_",
        "xoxb-",
        "hf_",
        "AIza",
        "eyJhbGciOiJI.",
    ] {
        assert_marked(&format!("用«{0}» now\n\x1b[1m«{0}» \\n«{0}»", key(prefix)));
    }
}

#[test]
fn the_values_of_an_env_file_go() {
    assert_marked(
        r#"DB_PASSWORD=«swordfish» make
        DB_PASSWORD: «swordfish»
        PGPASSWORD=«postgres» psql
        export MYSQL_PWD=«root»
        REDIS_PASS=«plumTreeHouse»
        SMTP_PASS=«abcd efgh ijkl mnop»
        SECRET_KEY_BASE=«ffEe1dDc2bBa3»
        STRIPE_KEY=«plumTreeHouse»
        APP_KEY=«base64:Qm9vdHN0cmFw+Zq7/x==»
        ENCRYPTION_KEY=«lighthouse»
        HASH_SALT=«pepperpot»
        JWT_SECRET=«my-dev-secret»
        SLACK_TOKEN_FOR_CI=«9f8e7d6c5b4a3f2e»
        API_KEY_2=«Blue.Heron»
        AWS_SECRET_ACCESS_KEY=«/k7Qz9Xw/Lm2Np4Rt6Vb8Zq7Xw9»
        ADMIN_PASSWORD=«p@ss;w0rd,(x)!#1» # rotate
        ADMIN_PASSWORD=«*Tr0ub4dor&3»
        ADMIN_PASSWORD=«$2b$10$Zq7Zq7»
        ADMIN_PASSWORD=«pässwörd»
        ADMIN_PASSWORD="«it's a \"long\" one»"
        PASSPHRASE='«the quick brown fox»'
        .env:3:DB_PASS=«heron»
        {"content":"A=1\nDB_PASS=«heron»\nAPI_KEY=\"«blue lake»\"\nB=2"}
        docker run -e "DB_PASSWORD=«heron»" -p 80:80 app
        - name: DB_PASSWORD¶  value: «heron»
        ENV DB_PASSWORD «heron42»"#,
    );
}

#[test]
fn literals_in_code_and_settings_go() {
    assert_marked(
        r#"{"password": "«correct horse»"}
        {\"apiKey\":\"«a1b2c3d4»\"}
        password: «swordfish»
        password: «Blue.Heron9»
        spring.datasource.password=«s3cr3t!»
        connect(user="app", password="«heron»")
        password: str = "«heron»"
        env["API_KEY"] = '«heron-lake»'
        client_secret = «Zq7~Xw9.Lm2»
        <password>«heron»</password>
        Server=db;Password=«Blue!Heron9»;Database=shop
        //registry.example.com/:_authToken=«a1b2c3d4e5»
        the password is «hunter22».
        set the password to `«heron»`
        **Password:** «hunter22»
        数据库密码：«hunter22»，别外传"#,
    );
}

#[test]
fn passwords_in_commands_and_addresses_go() {
    assert_marked(
        r#"postgres://app:«s3cret»@db/main
        redis://:«p@ss#1»@cache:6379/0
        amqp://app:«ab/cd+9»@queue
        app:«heron»@tcp(db:3306)/shop
        https://example.com/v1?key=«a1b2c3d4e5»&page=2
        -H 'Authorization: Basic «dXNlcjpwYXNz»'
        -H "X-Api-Key: «a1b2c3d4e5»"
        login --token «a1b2c3d4e5»
        login --password «swordfish» --verbose
        login --db-password=«heron» --verbose
        mysql -u root -p«heron» shop
        mysqldump -p'«blue heron»' shop
        sshpass -p «heron» ssh -p 22 box
        curl -s -u admin:«heron» https://example.com
        docker login -u me -p «heron» example.com
        redis-cli -h cache -a «heron» ping
        echo '«heron»' | sudo -S make install
        openssl rsa -passin pass:«heron» -in a.pem
        aws configure set aws_secret_access_key «Zq7Xw9/Lm2Np4»
        CREATE USER app IDENTIFIED BY '«heron»';
        machine example.com login me password «heron»"#,
    );
}

#[test]
fn a_secret_goes_however_a_sentence_names_it() {
    assert_marked(
        r#"API key: «9f8e7d6c5b4a3f2e»
        My API key is «9f8e7d6c5b4a3f2e», keep it safe.
        Secret Access Key: «Zq7Xw9/Lm2Np4»
        the access token for staging is «9f8e7d6c5b4a3f2e»
        the password for the staging database is «hunter22»
        Password for bob: «hunter22»
        password (prod): «hunter22»
        password - «Summer2024!»
        password → «hunter22»
        I changed the password to «Blue!Heron» yesterday
        the password has been changed to «hunter22»
        my password is «swordfish».
        log in as bob with password «hunter22» and look
        the password is **«hunter22»**
        the password is “«blue heron»”
        use «hunter22» as the password
        `«Zq7Xw9Lm2Np4»` is my API key
        here is the token, please keep it: ok? token «Zq7Xw9Lm2Np4»
        the key is «Zq7Xw9Lm2Np4Rt6Vb8Kd3»
        a new API key, namely «Zq7Xw9Lm2Np4», was made
        Password:¶«hunter22»
        The password is:¶¶```¶«hunter22»¶```
        | DB_PASSWORD | «hunter22» |
        Passwort: «hunter22»
        contraseña: «hunter22»
        mot de passe : «hunter22»
        пароль: «hunter22»
        パスワードは«hunter22»です
        密码是“«heron»”
        密码是«123456»，别外传
        密码改成「«hunter22»」了
        密码 «hunter22»
        数据库密码（生产）：«hunter22»
        password：«hunter22»
        API 密钥为 «9f8e7d6c5b4a3f2e»。
        我的token是«9f8e7d6c5b4a3f2e»"#,
    );
}

#[test]
fn a_secret_goes_however_code_pairs_it_with_its_name() {
    assert_marked(
        r#"{"name":"DB_PASSWORD","value":"«heron»"}
        {\"name\": \"DB_PASSWORD\", \"value\": \"«heron»\"}
        {¶  "name": "DB_PASSWORD",¶  "value": "«heron»"¶}
        {"value":"«hunter22»","name":"DB_PASSWORD"}
        <add key="ApiKey" value="«heron-lake»"/>
        <name>db.password</name>¶<value>«heron»</value>
        define('DB_PASSWORD', '«heron»');
        os.getenv("DB_PASSWORD", "«heron»")
        props.put("password", "«hunter22»");
        source.setPassword("«heron»");
        alter user bob with password '«heron»';
        CREATE LOGIN bob WITH PASSWORD = N'«heron»';
        create user bob identified by '«heron»';
        password: Optional[str] = "«heron»"
        const password =¶  "«heron»"
        password: >-¶  «hunter22»
        'password' => '«heron»',
        #define WIFI_PASSWORD "«heron»"
        setx API_KEY «lighthouse»
        gh secret set DB_PASSWORD --body «hunter22»
        Cookie: «session=9f8e7d6c5b4a3f2e»
        mysql -h db -u root \¶  -p«heron» shop
        login --password \¶  «swordfish»
        curl -s \¶-u admin:«heron» https://example.com
        docker login -u me `¶  -p «heron» example.com"#,
    );
}

#[test]
fn a_string_goes_whatever_code_stands_before_it() {
    assert_marked(
        r#"let password = String::from("«hunter22»");
        password := []byte("«password123»")
        password = os.environ.get("DB_PASSWORD") or "«hunter22»"
        const secret = process.env.JWT_SECRET ?? "«hunter22»";
        char password[] = "«hunter22»";
        password <- "«hunter22»"
        if password == "«hunter22»":
        token = SecretStr("«Zq7Xw9Lm2Np4»")
        $pw = ConvertTo-SecureString "«hunter22»" -AsPlainText
        page.getByLabel('Password').fill('«hunter22»')
        SET PASSWORD FOR 'bob'@'%' = '«hunter22»';
        ~ password = "«hunter22»" -> "«hunter23»"
        variable "db_password" {¶  type = string¶  default = "«heron»"¶}
        "db_password": {"value": "«heron»"}
        {"key":"API_KEY","type":"text","value":"«heron»"}
        password = """«blue heron»"""
        DB_PASSWORD=$'«blue heron»'
        <password><![CDATA[«heron»]]></password>
        --set db.password=«hunter22»,db.user=bob
        get(url, auth=("bob", "«heron»"))
        password = form.get("password1") or load("config2")
        def splitpasswd(user):¶    """split('a:b') -> 'a', 'b'."""
        secret = Mac.getInstance("HmacSHA256")
        <input type="password" id="field1234">
        password authentication failed for user "app2user" today"#,
    );
}

#[test]
fn a_password_goes_from_a_hasty_note() {
    assert_marked(
        r#"user: bob pass: «hunter22»
        pw is «hunter22»
        psk="«hunter22»"
        creds are admin:«hunter22».
        Credentials: admin / «hunter22»
        the password, which I reset today, is «hunter22»
        pass: 120ms
        credentials: aws::Credentials"#,
    );
}

#[test]
fn a_pin_goes_and_a_chips_leg_stays() {
    assert_marked(
        "PIN: «482913»
        SIM_PIN=«0042»
        my pin is «7731», do not share it
        change the PIN from «1111» to «9034»
        LED_PIN=13
        pin 2024.1 until the fix is out
        SPINNER=100000",
    );
}

#[test]
fn both_values_of_a_change_go() {
    assert_marked(
        "I changed the password from «hunter22» to «Blue!Heron9».
        the password for staging went from '«Plum7tree»' to '«Oak8tree»'
        move the password from settings.py to vault",
    );
}

#[test]
fn a_carriage_return_alone_ends_a_line() {
    assert_marked("Password:\r«hunter22»\rpassword: «swordfish»\rmysql \\\r -p«heron»");
}

#[test]
fn a_crowd_of_names_hides_no_secret_and_cuts_none_short() {
    let crowd = "key=".repeat(500);
    assert_marked(&format!(
        "{crowd}password=«hunter22» {crowd}\nAPI_KEY=«{}» {crowd}",
        key("").repeat(50)
    ));
}

#[test]
fn what_only_stands_near_such_a_name_stays() {
    assert_marked(
        r#"Set MAX_TOKEN=128000, or TOKEN=4096.
        the password check is in src/auth2/check.rs:120 since 9f8e7d6c5b4a
        fix the password reset on branch fix/login-2024
        the API key is in config/prod2.yaml
        the password is stored, and the secret is wrong.
        the password hashing algorithm is argon2id
        password sha256
        required = ["password", "email"]
        ["DB_PASSWORD", "DB_HOST"]
        login(password, user2name)
        password, request_id: "Zq7Xw9Lm2Np4"
        public key: Zq7Xw9Lm2Np4Rt6Vb8Kd3
        token count: 128000
        API_KEY=your_api_key¶BASE_URL=https://example.com/v1
        restored from key 'lint.cache-Linux-2926-f2c1870c7fe227'
        if not password:¶    return None
        password:¶  minLength: 12
        密码在 config/db2.yaml 里"#,
    );
}

#[test]
fn code_and_types_stay() {
    assert_marked(
        r#"let token = lexer.next_token();
        password: string
        password: SecretStr
        password: Option<String>,
        password: Optional[str] = None
        fn login(password: &str, secret: Uint8Array, private_key: Ed25519PrivateKey)
        connect(password=password, token=token2, secret=args.secret)
        password = request.form["password"]
        password = await bcrypt.hash(plain, 10)
        password: hashed,
        def connect(self, password=None):
        def sign(self, private_key: ed25519.Ed25519PrivateKey, secret: bytes):
        TOKEN_VARIABLE = ENV_TOKEN = "SHOP_SESSION_TOKEN"
        password = input("Password: ") or ask("again")
        url = "password=" + typed + "&next=1"
        SECRET_KEY = os.environ["SECRET_KEY"]
        API_KEY=os.getenv("API_KEY")
        apiKey: process.env.API_KEY,
        const STORAGE_KEY = "app-settings-v2";
        if token == other1 || password === typed1 {
        Token::Identifier2 => 1,
        let all: Vec<Token>=tokens2;
        credentials: 'include'
        pad_token="<pad>"
        max_token = 100000
        {"key": "a1b2c3d4e5", "author": "x9y8z7w6v5u4t3"}"#,
    );
}

#[test]
fn settings_that_hold_no_secret_stay() {
    assert_marked(
        r#"TOKEN=$GITHUB_TOKEN
        TOKEN: ${{ secrets.TOKEN }}
        API_KEY=<your key>
        API_KEY=your-key-here
        DB_PASSWORD= make
        DB_PASSWORD=¶DB_HOST=db
        PWD=/home/me/shop2
        PRIVATE_KEY=./certs/dev.pem
        SSH_KEY=~/.ssh/id_ed25519
        PASSWORD_FILE=/run/secrets/db
        PASSWORD_MIN_LENGTH=12
        TOKEN_URL=https://example.com/oauth2/token
        MAX_TOKENS=128000
        SORT_KEY=createdAt
        AUTH_PROVIDER=auth0
        REQUIRE_PASSWORD=true
        PASS=12 FAIL=0
        id-token: write
        postgres://app:${DB_PASSWORD}@db/main"#,
    );
}

#[test]
fn branches_paths_commands_and_sentences_stay() {
    assert_marked(
        r#"git switch sk-1234-fix-login-redirect
        origin/sk-4821-add-oauth2-e2e-tests sk-77-fixLoginRedirectLoop
        sk-learn-experiments-2024/train.py
        a task-management-dashboard-v2 at http://localhost:8080/a@b
        http://localhost:3000?to=me@example.com ssh://git@example.com:22/a.git
        src/auth/password.rs:120:5 src/token:12
        --- PASS: TestRefund2 (0.00s)
        "password": "Password must be at least 8 characters"
        "password": "Mot de passe", "apiKey": "API key", password: "密码不能为空"
        "password": "Password"
        the password is required, and the token is base64-encoded
        password: authentication failed for user app
        Use --password to set it, or --token TOKEN, with Bearer authentication.
        The --password option takes <user>:<password>@<host>, not Bearer tokens.
        mysql -u root -p shop && mkdir -p build
        docker run --name mysql -p 3306:3306 -u 1000:1000 mysql
        docker run --name mongo -p 27017:27017 mongo
        docker run --name mysql -p3306:3306 mysql
        密码是必填项"#,
    );
}

#[test]
fn a_private_key_goes_and_its_lines_stay() {
    let text = format!(
        "-----BEGIN {0}-----\n{1}\n{1}\n-----END {0}-----\nok",
        "RSA PRIVATE KEY",
        key("")
    );
    let clean = redact(&text);
    assert!(
        !clean.contains("Zq7") && clean.ends_with("KEY-----\nok"),
        "{clean}"
    );
    assert_eq!(clean.lines().count(), text.lines().count());
}

#[test]
fn no_cut_shows_a_piece() {
    for prefix in ["sk-", "DB_PASS=", "mysql -p"] {
        let text = format!("钥匙 {} 完", key(prefix));
        for cut in 0..=text.len() {
            let parts = redact_part(&text, 0..cut) + &redact_part(&text, cut..text.len());
            assert!(!parts.contains(['Z', '7']), "{parts}");
        }
    }
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn any_password_in_an_env_file_goes(
        name in "(DB_|SMTP_|)(PASSWORD|SECRET|API_KEY|TOKEN)|DB_PASS",
        value in "[A-Z][A-Za-z0-9!#%*+./:?@^_~-]{6,30}[a-z0-9]",
        quote in "[\"']?",
        end in "\r?\n",
    ) {
        let file = |value: &str| format!("A=1{end}{name}={quote}{value}{quote}{end}B=2");
        prop_assert_eq!(redact(&file(&value)), file(MARK));
    }
}

#[test]
fn a_contraction_or_an_attribute_does_not_part_a_name_from_its_value() {
    for text in [
        "the password's Tr0ub4dor9x",
        r#"<Password Type="text">Tr0ub4dor9x</Password>"#,
    ] {
        assert!(!redact(text).contains("Tr0ub4dor9x"), "{text}");
    }
    let innocent = "the password's length is checked";
    assert_eq!(redact(innocent), innocent);
}
