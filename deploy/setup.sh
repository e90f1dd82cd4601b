#!/bin/sh
# Writes what compose.yaml needs: new secrets in .env, and settings in mission/riftwatch.toml.
set -eu
cd "$(dirname "$0")"

if [ -e .env ]; then
    echo "$PWD/.env exists, and is kept: the stored data cannot be used without its key." >&2
    exit 1
fi

printf 'The webhook that alerts go to (Enter for none yet): '
read -r webhook || true
case $webhook in
    *\'* | *' '*) echo "Write a space in the address as %20, and a ' as %27." >&2 && exit 1 ;;
    http://?* | https://?*) ;;
    '')
        # Grafana does not start without an address, and this one can never exist.
        webhook=http://not-set.invalid/
        echo 'Nobody is notified until you set RIFTWATCH_WEBHOOK_URL in .env.'
        ;;
    *) echo 'The address must start with https:// or http://.' >&2 && exit 1 ;;
esac

secret() {
    od -An -N24 -tx1 /dev/urandom | tr -d ' \n'
}

umask 022 # the containers read these as another user
mkdir -p mission
[ -e mission/riftwatch.toml ] || cat >mission/riftwatch.toml <<'END'
# `riftwatch init` lists every setting. Paths start from this folder.
# election = "north-2027"
# roster = "roster.csv"

[kafka]
brokers = ["kafka:19092"]

[server]
host = "0.0.0.0" # inside the stack only: the port is not published
END

umask 077
cat >.env <<END
RIFTWATCH_KEY=$(secret)
RIFTWATCH_WEBHOOK_URL='$webhook'
GRAFANA_ADMIN_PASSWORD=$(secret)
GRAFANA_SECRET_KEY=$(secret)
END

cat <<END
Wrote $PWD/.env. Keep a safe copy of it.
Name your election and roster in mission/riftwatch.toml, and run: docker compose up --detach --wait
Then sign in at http://localhost:3000 as admin, with the GRAFANA_ADMIN_PASSWORD in .env.
END
