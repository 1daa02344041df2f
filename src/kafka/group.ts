import { setTimeout as sleep } from 'node:timers/promises';
import {
  heartbeatV4,
  joinGroupV6,
  leaveGroupV4,
  offsetCommitV8,
  syncGroupV4,
  type API,
  type ResponseError,
} from '@platformatic/kafka';
import { Backoff } from '../config/backoff.js';
import { Channel, REQUEST_TIMEOUT_MS } from './channel.js';
import { UNTIL_DONE, type Kafka } from './client.js';
import { codeOf, describe, isPassing } from './errors.js';
import { commitTopics, type GroupOffset } from './offsets.js';
import type { Address } from './settings.js';

export interface GroupTiming {
  readonly sessionMs: number;
  readonly heartbeatMs: number;
}

export interface Member {
  /** The same after a restart. */
  readonly instance: string;
  readonly metadata: Buffer;
}

/** What a group is for. Kafka elects one member, whose `assign` then decides for all. */
export interface GroupRole extends GroupTiming {
  readonly group: string;
  /** A member that joins under the name of an earlier one takes its place at once, and Kafka fences the other. */
  readonly instance: string;
  readonly protocolType: string;
  readonly protocol: string;
  /** A member that joins again with other metadata starts a rebalance. */
  metadata(): Buffer | Promise<Buffer>;
  /** Gives each member's assignment, in the members' order. */
  assign(members: readonly Member[]): Buffer[] | Promise<Buffer[]>;
  assigned(assignment: Buffer): void;
  /** Called after each heartbeat that finds the assignment in force. False asks for a new one. */
  confirmed(): boolean | Promise<boolean>;
  /** The group has gone on without this member. */
  lost(): void;
  warn(message: string): void;
}

const REBALANCE_TIMEOUT_MS = 60_000;
const REJOIN_PAUSE_MS = 200;
const LEAVE_TIMEOUT_MS = 2000;

/** A static member of a group, by Kafka's classic protocol. */
export class GroupMember {
  readonly #channel: Channel;
  #coordinator: Address | undefined;
  #memberId = '';
  #generation = -1;
  #joined = false;

  constructor(
    private readonly kafka: Kafka,
    private readonly role: GroupRole,
  ) {
    this.#channel = new Channel(kafka.settings);
  }

  /** Stays in the group until the signal. Rejects at a fault that will not pass. */
  async run(signal: AbortSignal): Promise<void> {
    const interrupt = (): void => this.#channel.interrupt();
    signal.addEventListener('abort', interrupt);
    let backoff = new Backoff(UNTIL_DONE);
    let failures = 0;
    try {
      while (!signal.aborted) {
        try {
          if (!this.#joined) await this.#join(signal);
          await this.#heartbeat(signal);
          [backoff, failures] = [new Backoff(UNTIL_DONE), 0];
        } catch (error) {
          if (signal.aborted) return;
          if (!isPassing(error)) throw error;
          if (await this.#follow(error, signal)) continue;
          this.#coordinator = undefined;
          if (++failures === 8) this.role.warn(`cannot reach group ${this.role.group}: ${describe(error)}.`);
          await backoff.wait(signal).catch(() => {});
        }
      }
    } finally {
      signal.removeEventListener('abort', interrupt);
    }
  }

  async commit(offsets: readonly GroupOffset[], timeoutMs = REQUEST_TIMEOUT_MS): Promise<void> {
    if (offsets.length === 0) return;
    const { group, instance } = this.role;
    const topics = commitTopics(offsets);
    await this.#call(offsetCommitV8.api, [group, this.#generation, this.#memberId, instance, topics], timeoutMs);
  }

  /** Lets the others take over without waiting for the session to run out. Never rejects. */
  async leave(lastOffsets: readonly GroupOffset[] = []): Promise<void> {
    if (this.#memberId !== '' && this.#coordinator) {
      const member = { memberId: this.#memberId, groupInstanceId: this.role.instance };
      await this.commit(lastOffsets, LEAVE_TIMEOUT_MS).catch(() => {});
      await this.#call(leaveGroupV4.api, [this.role.group, [member]], LEAVE_TIMEOUT_MS).catch(() => {});
    }
    this.#channel.close();
  }

  async #join(signal: AbortSignal): Promise<void> {
    const { role } = this;
    const { group, instance, protocolType, sessionMs } = role;
    const protocols = [{ name: role.protocol, metadata: await role.metadata() }];
    const timeoutMs = REBALANCE_TIMEOUT_MS + REQUEST_TIMEOUT_MS;
    this.#coordinator ??= await this.kafka.coordinatorOf(group);
    signal.throwIfAborted();
    const { memberId, generationId, members } = await this.#call(
      joinGroupV6.api,
      [group, sessionMs, REBALANCE_TIMEOUT_MS, this.#memberId, instance, protocolType, protocols],
      timeoutMs,
    );
    [this.#memberId, this.#generation] = [memberId!, generationId];
    // Only the leader is told of the members.
    const sorted = members
      .map((member) => ({ ...member, instance: member.groupInstanceId ?? member.memberId, metadata: member.metadata! }))
      .sort((a, b) => a.instance.localeCompare(b.instance, 'en', { numeric: true }));
    const shares = sorted.length > 0 ? await role.assign(sorted) : [];
    const assignments = sorted.map((member, index) => ({ memberId: member.memberId, assignment: shares[index]! }));
    signal.throwIfAborted();
    const { assignment } = await this.#call(
      syncGroupV4.api,
      [group, generationId, this.#memberId, instance, null, null, assignments],
      timeoutMs,
    );
    signal.throwIfAborted();
    role.assigned(assignment);
    this.#joined = true;
  }

  async #heartbeat(signal: AbortSignal): Promise<void> {
    const { group, instance, heartbeatMs } = this.role;
    await this.#call(heartbeatV4.api, [group, this.#generation, this.#memberId, instance]);
    this.#joined = await this.role.confirmed();
    // The pause keeps members that disagree for a while from rebalancing without rest.
    await sleep(this.#joined ? heartbeatMs : REJOIN_PAUSE_MS, undefined, { signal });
  }

  /** Does what the coordinator's answer asks for, if it asks for anything. */
  async #follow(error: unknown, signal: AbortSignal): Promise<boolean> {
    const code = codeOf(error);
    if (code === 'MEMBER_ID_REQUIRED') {
      this.#memberId = ((error as ResponseError).response as joinGroupV6.JoinGroupResponse).memberId!;
    } else if (code === 'UNKNOWN_MEMBER_ID' || code === 'FENCED_INSTANCE_ID') {
      this.#memberId = '';
      this.role.lost();
      // Joining at once would only fence the successor, who is probably the rightful one.
      if (code === 'FENCED_INSTANCE_ID') await sleep(this.role.sessionMs, undefined, { signal }).catch(() => {});
    } else if (code !== 'REBALANCE_IN_PROGRESS' && code !== 'ILLEGAL_GENERATION') {
      return false;
    }
    this.#joined = false;
    return true;
  }

  async #call<Request extends unknown[], Response>(
    api: API<Request, Response>,
    request: NoInfer<Request>,
    timeoutMs?: number,
  ): Promise<Response> {
    this.#coordinator ??= await this.kafka.coordinatorOf(this.role.group);
    return this.#channel.call(this.#coordinator, api, request, timeoutMs);
  }
}
