/* Fills, indexes, joins and groups two tables in memory, and prints the answers. */
#include <stdio.h>

#include "sqlite3.h"

static const char statements[] =
    "create table station(id integer primary key, name text, region integer);"
    "create table reading(station integer, day integer, level real);"
    "with recursive n(i) as (select 1 union all select i + 1 from n where i < 2000)"
    "  insert into station select i, printf('station-%05d', i * 7919 % 10007), i % 37 from n;"
    "with recursive n(i) as (select 1 union all select i + 1 from n where i < 200000)"
    "  insert into reading select i * 31 % 2000 + 1, i % 365, i * 7 % 1000 / 8.0 from n;"
    "create index by_station on reading(station, day);"
    "select region, count(*), sum(level) from reading join station on station = id"
    "  where name like '%7%' group by region order by 3 desc limit 3;"
    "update reading set level = level + 1 where day % 5 = 0;"
    "select count(distinct level), max(level) from reading;";

static int print_row(void *unused, int count, char **values, char **names) {
  (void)unused, (void)names;
  for (int column = 0; column < count; column++) printf("%s%c", values[column], column + 1 < count ? ' ' : '\n');
  return 0;
}

int main(void) {
  sqlite3 *database;
  int failed = sqlite3_open(":memory:", &database) || sqlite3_exec(database, statements, print_row, 0, 0);
  if (failed) fprintf(stderr, "%s\n", sqlite3_errmsg(database));
  sqlite3_close(database);
  return failed;
}
