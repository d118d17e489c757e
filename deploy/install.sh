#!/bin/bash
# Installs or upgrades nbf-rating on Debian, from this checkout, behind Caddy. Running it again keeps settings and data.
set -euo pipefail
umask 022
unset "${!NBF_@}" # The service will have only the settings in its file.
PATH=$PATH:/usr/sbin
usage="Usage: $0 [HOST_NAME] [--restore BACKUP_FILE]. The first time, give the site's name, such as rating.example.org."
checkout=$(realpath "$(dirname "$0")/..")
home=/var/lib/nbf-rating

fail() { echo "$1" >&2 && exit "${2:-1}"; }
as_service() { (cd $home && runuser -u nbf-rating -- "$@"); }

name='' backup=''
while (($#)); do
  if [[ $1 == --restore && -n ${2:-} ]]; then
    backup=$2
    shift
  elif [[ -z $name && $1 =~ ^(https://)?([A-Za-z0-9][A-Za-z0-9.-]*)/?$ ]]; then
    name=${BASH_REMATCH[2]}
  else
    fail "$usage" 2
  fi
  shift
done
[[ $(id -u) == 0 ]] || fail "Run this as root, or with sudo."
[[ -n $name || -e $home/nbf-rating.env ]] || fail "$usage" 2
[[ -z $backup || -f $backup ]] || fail "There is no file $backup."
if [[ -e /etc/caddy/Caddyfile ]] && ! grep -q '^# From nbf-rating' /etc/caddy/Caddyfile; then
  [[ $(dpkg --verify caddy 2>&1) != *Caddyfile* ]] ||
    fail "/etc/caddy/Caddyfile has been edited. Move its sites to a file in /etc/caddy/sites/, and delete it."
fi

echo "Installing Debian's packages."
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq -o DPkg::Lock::Timeout=300 -o Dpkg::Options::=--force-confold \
  ca-certificates caddy curl python3-venv unattended-upgrades

id nbf-rating &>/dev/null || useradd --system --user-group --home-dir $home --shell /usr/sbin/nologin nbf-rating
install -d -m 700 $home
chown -R nbf-rating: $home
[[ -e $home/nbf-rating.env ]] || as_service tee nbf-rating.env >/dev/null <<END
# docs/settings.md lists the settings. After a change, run deploy/install.sh again.
NBF_PUBLIC_URL=https://$name
NBF_PORT=8000
END
as_service chmod 600 nbf-rating.env

# The new release gets a venv of its own, so the old one runs on if anything here fails.
echo "Installing nbf-rating. That takes a minute or two."
install -d /opt/nbf-rating
venv=$(mktemp -d /opt/nbf-rating/venv.XXXXXX)
trap 'rm -rf "$venv"' EXIT
chmod 755 "$venv"
python3 -m venv "$venv"
"$venv/bin/pip" install --quiet --disable-pip-version-check -c "$checkout/constraints.txt" "$checkout"

addresses=$(as_service "$venv/bin/python" -I -c '
from app.faults import RefusalError
from app.settings import load_settings
try:
    settings = load_settings()
except RefusalError as error:
    raise SystemExit(error)
print(settings.site_url, settings.own_url)')
read -r site_url own_url <<<"$addresses"
[[ $site_url == https://${name:-*} ]] ||
  fail "The site's address is $site_url. Set NBF_PUBLIC_URL=https://${name:-HOST_NAME} in $home/nbf-rating.env."

if [[ -n $backup ]]; then
  as_service tee "$home/to-restore.jsonl.gz" <"$backup" >/dev/null # The service's user cannot read root's files.
  trap 'rm -rf "$venv" "$home/to-restore.jsonl.gz"' EXIT
  as_service "$venv/bin/nbf-rating" restore to-restore.jsonl.gz
  rm "$home/to-restore.jsonl.gz"
fi

install -D -m 755 "$checkout/deploy/nbf-rating" /usr/local/bin/nbf-rating
install -D -m 644 "$checkout/deploy/nbf-rating.service" /etc/systemd/system/nbf-rating.service
install -D -m 644 "$checkout/deploy/caddy-restart.conf" /etc/systemd/system/caddy.service.d/restart.conf
install -d /etc/caddy/sites
sed -e "s|http://127.0.0.1:8000|$own_url|" -e "s|https://rating.example.org|$site_url|" \
  "$checkout/deploy/Caddyfile" >/etc/caddy/Caddyfile
systemctl daemon-reload

systemctl stop nbf-rating
trap - EXIT
ln -sfn "$venv" /opt/nbf-rating/venv
find /opt/nbf-rating -maxdepth 1 -name 'venv.*' ! -path "$venv" -exec rm -rf {} +

# The first admin is made here and not by the service, so that the link goes to this terminal alone.
if ! users=$(/usr/local/bin/nbf-rating user list 2>/dev/null) || [[ $users != *$'\n'* ]]; then
  /usr/local/bin/nbf-rating user add admin --role admin >/dev/null 2>&1 &&
    echo "Set the password of the user admin within three days: $(/usr/local/bin/nbf-rating user link admin)"
fi

systemctl enable --quiet nbf-rating caddy
systemctl restart nbf-rating caddy
curl --silent --fail --noproxy '*' --retry 60 --retry-delay 1 --retry-connrefused --output /dev/null "$own_url/healthz" ||
  fail "The service does not answer. This says why: journalctl -u nbf-rating -n 50"
echo "nbf-rating runs, for $site_url. Next, see what it lacks: nbf-rating doctor"
