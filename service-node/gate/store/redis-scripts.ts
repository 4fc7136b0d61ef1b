/**
 * The store's layout in Redis, and the scripts that change it. Under the prefix `postern:{ID}:`,
 *
 *     meta                   hash: "version" -> 1, and the rest as in the LMDB store
 *     ledgers                sorted set: the key of each ledger, by expiry
 *     values                 hash: name -> text
 *     uses:EXPIRY:NAME:FLAG  hash: id -> number of uses. The flag is 1 if it stays expired.
 *
 * No key has a time to live. Redis would drop it by its own clock alone, and a clock that is wrong
 * must not bring spent tokens back.
 */

import { ALL_TIME } from './store.js';

/** The full names of the three keys that every script takes, and of any `others`. */
export function keysFor(id: string, others: string[] = []): string[] {
  return ['meta', 'ledgers', 'values', ...others].map((key) => `postern:{${id}}:${key}`);
}

/**
 * Every script takes the first three keys above. Its first five arguments are a deadline, and the
 * gate's id, era, count of records and time. Its own begin at the sixth.
 */
const PRELUDE = `
local meta, ledgers, values = KEYS[1], KEYS[2], KEYS[3]
local time = redis.call('TIME')
-- The gate has refused this token by now, so it must stay unspent.
if time[1] * 1000 + time[2] / 1000 > tonumber(ARGV[1]) then
  return redis.error_reply('BUSY it came to the command too late')
end
local version = redis.call('HGET', meta, 'version')
if version and version ~= '1' then
  return redis.error_reply('FORMAT it has format ' .. version .. ', and this Postern reads format 1')
end
local countName, knownEra, knownRecords = 'records:' .. ARGV[2], tonumber(ARGV[3]), tonumber(ARGV[4])
local function number(name) return tonumber(redis.call('HGET', meta, name) or 0) end
local function isBehind()
  local era = number('era')
  return era < knownEra or (era == knownEra and number(countName) < knownRecords)
end
local function beginEra()
  redis.call('HSET', meta, 'era', math.max(number('era'), knownEra, tonumber(ARGV[5])) + 1)
end
local function forgetAll() redis.call('HSET', meta, 'pruned-until', '${ALL_TIME}') end
local function answer(result) return { result, number('era'), number(countName) } end
local function hasRoom(ledger, expires, capacity)
  local records = redis.call('HLEN', ledger)
  if records >= tonumber(capacity) then return false end
  if records == 0 then redis.call('ZADD', ledgers, expires, ledger) end
  return true
end
`;

export const SCRIPTS = {
  read: `${PRELUDE}
return { redis.call('HGET', values, ARGV[6] or '') }`,

  /** Takes 1 if a new store stands for a lost one. */
  inspect: `${PRELUDE}
if not version or number('era') == 0 or isBehind() then
  if isBehind() or (not version and ARGV[6] == '1') then forgetAll()
  elseif version then redis.call('HSET', meta, 'upgraded-at', ARGV[5]) end
  redis.call('HSET', meta, 'version', '1')
  beginEra()
end
return answer({ redis.call('HGETALL', values), number('pruned-until'), number('upgraded-at') })`,

  record: `${PRELUDE}
local ledger, id, expires, capacity = KEYS[4], ARGV[6], ARGV[7], ARGV[8]
local limit, uses = tonumber(ARGV[9]), tonumber(ARGV[10])
local staysExpired = ledger:sub(-1) == '1'
if staysExpired then
  if not version or number('era') ~= knownEra or isBehind() then return { 'unverified' } end
  if tonumber(expires) <= number('pruned-until') then return { 'ledger-expired' } end
  -- A server that is short of memory may have evicted it.
  if redis.call('EXISTS', ledger) == 0 and redis.call('ZSCORE', ledgers, ledger) then
    forgetAll()
    return { 'unverified' }
  end
end
local before = tonumber(redis.call('HGET', ledger, id) or 0)
if before + uses > limit then return { 'limit-reached' } end
if before == 0 and not hasRoom(ledger, expires, capacity) then return { 'ledger-full' } end
redis.call('HINCRBY', ledger, id, uses)
local outcome = before == 0 and 'recorded' or 'repeated'
if not staysExpired then return { outcome } end
redis.call('HINCRBY', meta, countName, 1)
return answer(outcome)`,

  tally: `${PRELUDE}
local ledger, id, expires, capacity, atLeast = KEYS[4], ARGV[6], ARGV[7], ARGV[8], tonumber(ARGV[9])
local before = tonumber(redis.call('HGET', ledger, id) or 0)
if before >= atLeast or (before == 0 and not hasRoom(ledger, expires, capacity)) then
  return { before }
end
redis.call('HSET', ledger, id, atLeast)
return { atLeast }`,

  swap: `${PRELUDE}
local name, next, forgottenUntil, expected = ARGV[6], ARGV[7], tonumber(ARGV[8]), ARGV[9]
if redis.call('HGET', values, name) ~= (expected or false) then return { 0 } end
if forgottenUntil and (number('pruned-until') ~= forgottenUntil or isBehind()) then return { 0 } end
redis.call('HSET', values, name, next)
if not forgottenUntil then return { 1 } end
redis.call('HSET', meta, 'pruned-until', 0)
beginEra()
return answer(1)`,

  /** Both clocks must agree, or one gate whose clock runs ahead would void every gate's tokens. */
  prune: `${PRELUDE}
local now = math.min(ARGV[6], time[1])
local expired = redis.call('ZRANGEBYSCORE', ledgers, 0, now, 'WITHSCORES')
for at = 1, #expired, 2 do
  local ledger, expires = expired[at], expired[at + 1]
  redis.call('UNLINK', ledger)
  redis.call('ZREM', ledgers, ledger)
  if ledger:sub(-1) == '1' and tonumber(expires) > number('pruned-until') then
    redis.call('HSET', meta, 'pruned-until', expires)
  end
end
return {}`,
};
