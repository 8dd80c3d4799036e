-- Writes a batch and its ledger. Redis never rolls a script back, so whatever
-- could fail is checked before the first write.
--
-- KEYS: the ledger, then each key to change.
-- ARGV: the old ledger, the new one, then for each key a command, how many
-- arguments follow, and those.

-- A call takes at most `step` arguments, since unpack fails at 8000.
local commands = {
	HSET = { type = 'hash', step = 1000 },
	HINCRBY = { type = 'hash', step = 2 },
	ZADD = { type = 'zset', step = 1000, replaces = true },
	SADD = { type = 'set', step = 1000, replaces = true },
}

-- each_change stops at the first visit that returns something, and returns that.
local function each_change(visit)
	local at = 3
	for i = 2, #KEYS do
		local last = at + 1 + tonumber(ARGV[at + 1])
		local result = visit(ARGV[at], KEYS[i], at + 2, last)
		if result then return result end
		at = last + 1
	end
end

-- Lua's numbers are doubles, so an integer is taken as billions and the rest.
local function split(integer)
	local sign, digits = integer:match('^(%-?)(%d+)$')
	return tonumber(sign .. '0' .. digits:sub(1, -10)), tonumber(sign .. digits:sub(-9))
end

local function sum_fits(a, b)
	local a_billions, a_rest = split(a)
	local b_billions, b_rest = split(b)
	local billions, rest = a_billions + b_billions, a_rest + b_rest
	return (billions - 9223372036) * 1e9 + rest <= 854775807 and (billions + 9223372036) * 1e9 + rest >= -854775808
end

local function is_integer(text)
	return text == '0' or #text <= 20 and text:match('^%-?[1-9]%d*$') and sum_fits(text, '0')
end

local function check_counters(key, first, last)
	for i = first, last, 2 do
		local field, by = ARGV[i], ARGV[i + 1]
		local count = redis.call('HGET', key, field) or '0'
		if not is_integer(count) then return { 'integer', field, key } end
		if not sum_fits(count, by) then return { 'overflow', field, key, count, by } end
	end
end

-- Only Redis 7 and later can be asked.
local function check_permission(command, key, ...)
	if rawget(redis, 'acl_check_cmd') and not redis.acl_check_cmd(command, key, ...) then
		return { 'denied', command, key }
	end
end

local function check(command, key, first, last)
	local wanted, found = commands[command].type, redis.call('TYPE', key).ok
	if found ~= 'none' and found ~= wanted then return { 'type', key, found, wanted } end
	return check_permission(command, key, '0', '0')
		or commands[command].replaces and check_permission('DEL', key)
		or command == 'HINCRBY' and found == 'hash' and check_counters(key, first, last)
end

local function write(command, key, first, last)
	local step = commands[command].step
	if commands[command].replaces then redis.call('DEL', key) end
	for i = first, last, step do
		redis.call(command, key, unpack(ARGV, i, math.min(i + step - 1, last)))
	end
end

if (redis.call('GET', KEYS[1]) or '') ~= ARGV[1] then return { 'conflict' } end
local refusal = each_change(check)
if refusal then return refusal end

-- A full server refuses a script's first write if it needs memory, and no later one.
redis.call('SET', KEYS[1], ARGV[2])
each_change(write)
return { 'written' }
