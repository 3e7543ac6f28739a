# Follows the official MariaDB image's contract for MARIADB_ROOT_PASSWORD.
# shellcheck shell=sh
set -e
mkdir -p /run/mysqld && chown mysql /run/mysqld /var/lib/mysql
[ -d /var/lib/mysql/mysql ] || mariadb-install-db --user=mysql --skip-test-db
printf '%s\n' "CREATE USER IF NOT EXISTS root@'%' IDENTIFIED BY '$MARIADB_ROOT_PASSWORD';" "GRANT ALL ON *.* TO root@'%';" >/run/mysqld/init.sql
exec mariadbd --user=mysql --bind-address=0.0.0.0 --skip-name-resolve --init-file=/run/mysqld/init.sql
