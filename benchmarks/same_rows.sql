-- For pgbench: the rows that one message from a known contact writes, and nothing else.
\set thread random(1, :threads)
\set n random(1, 1000000000000000)
BEGIN;
INSERT INTO timeline_item (
    id, organization_id, conversation_id, channel_id, created_at, position, arrival, type, visibility, text, search, parts,
    provider, external_id, direction, author_type, content_type, identifier_type, identifier_value, address,
    redacted, imported, address_withdrawn, delivery_status, failure_reason, translate_to)
SELECT 'msg_0z' || :n::bigint, organization_id, id, channel, now(), now(), 1, 'message', 'public', words, lexemes, '[]',
    'EVOLUTION', :n::bigint, 'INBOUND', 'CONTACT', 'TEXT', 'PHONE', '+5511990000000', '+5511990000000',
    false, false, false, '', '', ''
FROM benchmark_thread WHERE number = :thread;
INSERT INTO timeline_origin (organization_id, created_at, key, channel_id, item_id)
SELECT organization_id, now(), gen_random_uuid(), channel, 'msg_0z' || :n::bigint FROM benchmark_thread WHERE number = :thread;
UPDATE conversations_conversation SET version = version + 1, last_message_at = now(), last_message_id = 'msg_0z' || :n::bigint
WHERE id = (SELECT id FROM benchmark_thread WHERE number = :thread);
COMMIT;
