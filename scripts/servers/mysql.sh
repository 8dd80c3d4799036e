# MariaDB, from Debian's core packages, which hold no system service.

start_mysql() {
	local port PATH=$PATH:/usr/sbin
	need mariadbd mariadb-server-core
	need my_print_defaults mariadb-client-core
	free_ports port
	local options=(--no-defaults --datadir="$PWD/data" --tmpdir="$PWD" --innodb-log-file-size=16M --innodb-flush-log-at-trx-commit=2)
	[[ $EUID != 0 ]] || options+=(--user=root)
	mariadb-install-db "${options[@]}" --skip-test-db --skip-name-resolve >log 2>&1 ||
		die "cannot make MariaDB's data folder: $(cat log)"
	cat >init.sql <<-END
		CREATE DATABASE weir;
		CREATE USER weir IDENTIFIED BY '$password';
		GRANT ALL ON *.* TO weir WITH GRANT OPTION;
	END
	# Debian's own configuration sets the same character set.
	launch "ready for connections" mariadbd "${options[@]}" --bind-address=127.0.0.1 --port="$port" \
		--socket=socket --skip-name-resolve --character-set-server=utf8mb4 --init-file="$PWD/init.sql"
	export WEIR_TEST_MYSQL=mysql://weir:$password@127.0.0.1:$port/weir
}
