/* Runs a Lua script that mixes calls, tables, strings and floating point, and prints what it computed. */
#include <stdio.h>

#include "lauxlib.h"
#include "lua.h"
#include "lualib.h"

static const char script[] =
    "local function ways(n) if n < 3 then return n end return ways(n - 1) + ways(n - 2) end\n"
    "local numbers, seed = {}, 12345\n"
    "for i = 1, 200000 do seed = (seed * 1103515245 + 12345) % 2147483648; numbers[i] = seed end\n"
    "table.sort(numbers)\n"
    "local counts = {}\n"
    "for i = 1, 200000 do\n"
    "  local key = ('%x'):format(numbers[i] % 4093):upper():reverse()\n"
    "  counts[key] = (counts[key] or 0) + 1\n"
    "end\n"
    "local inside = 0\n"
    "for row = -200, 200 do for column = -400, 200 do\n"
    "  local x, y, steps = 0.0, 0.0, 0\n"
    "  while steps < 40 and x * x + y * y < 4 do\n"
    "    x, y, steps = x * x - y * y + column / 200, 2 * x * y + row / 200, steps + 1\n"
    "  end\n"
    "  if steps == 40 then inside = inside + 1 end\n"
    "end end\n"
    "print(ways(30), numbers[100000], counts.A, inside)\n";

int main(void) {
  lua_State *state = luaL_newstate();
  luaL_openlibs(state);
  int failed = luaL_dostring(state, script);
  if (failed) fprintf(stderr, "%s\n", lua_tostring(state, -1));
  lua_close(state);
  return failed;
}
