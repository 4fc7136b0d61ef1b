/**
 * The store's layout in Redis, and the scripts that change it. Under the prefix `postern:{ID}:`,
 *
 *     meta                   hash: "version" -> 1, "pruned-until" -> as in the LMDB store
 *     ledgers                sorted set: the key of each ledger, by expiry
 *     values                 hash: name -> text
 *     uses:EXPIRY:NAME:FLAG  hash: id -> number of uses. The flag is 1 if it stays expired.
 *
 * No key has a time to live. Redis would drop it by its own clock alone, and a clock that is wrong
 * must not bring spent tokens back.
 */

/** Every script takes the first three keys above, and a deadline as its first argument. */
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
local function stamp() return redis.call('HSETNX', meta, 'version', '1') end
local function prunedUntil() return tonumber(redis.call('HGET', meta, 'pruned-until') or 0) end
`;

export const SCRIPTS = {
  /** Gives 1 if the store is new. */
  open: `${PRELUDE}
if version then return 0 end
return stamp()`,

  record: `${PRELUDE}
local ledger, id, expires = KEYS[4], ARGV[2], ARGV[3]
local capacity, limit = tonumber(ARGV[4]), tonumber(ARGV[5])
if ledger:sub(-1) == '1' and tonumber(expires) <= prunedUntil() then return 'ledger-expired' end
local uses = tonumber(redis.call('HGET', ledger, id) or 0)
if uses >= limit then return 'limit-reached' end
local records = redis.call('HLEN', ledger)
if uses == 0 and records >= capacity then return 'ledger-full' end
if records == 0 then
  stamp()
  redis.call('ZADD', ledgers, expires, ledger)
end
redis.call('HINCRBY', ledger, id, 1)
return uses == 0 and 'recorded' or 'repeated'`,

  read: `${PRELUDE}
return redis.call('HGET', values, ARGV[2])`,

  swap: `${PRELUDE}
if redis.call('HGET', values, ARGV[2]) ~= (ARGV[4] or false) then return 0 end
stamp()
redis.call('HSET', values, ARGV[2], ARGV[3])
return 1`,

  /** Both clocks must agree, or one gate whose clock runs ahead would void every gate's tokens. */
  prune: `${PRELUDE}
local now = math.min(ARGV[2], time[1])
local expired = redis.call('ZRANGEBYSCORE', ledgers, 0, now, 'WITHSCORES')
for at = 1, #expired, 2 do
  local ledger, expires = expired[at], expired[at + 1]
  redis.call('UNLINK', ledger)
  redis.call('ZREM', ledgers, ledger)
  if ledger:sub(-1) == '1' and tonumber(expires) > prunedUntil() then
    redis.call('HSET', meta, 'pruned-until', expires)
  end
end`,
};
