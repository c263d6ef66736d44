using System.Collections.Concurrent;
using System.Reflection;

namespace Storefront;

/// <summary>
/// Marks a service that is registered only when the leak of this name is switched on. One that is
/// an <see cref="IOrderStep"/> runs for every order, and an <see cref="IHostedService"/> is started.
/// </summary>
[AttributeUsage(AttributeTargets.Class)]
sealed class LeakAttribute(string name, ServiceLifetime lifetime = ServiceLifetime.Singleton) : Attribute
{
    public string Name => name;
    public ServiceLifetime Lifetime => lifetime;

    public static void SwitchOn(IServiceCollection services, IEnumerable<string> names)
    {
        var types = typeof(LeakAttribute).Assembly.GetTypes()
            .ToLookup(type => type.GetCustomAttribute<LeakAttribute>()?.Name);
        foreach (var name in names)
        {
            if (!types.Contains(name))
            {
                throw new ArgumentException($"no leak is named '{name}'; see Leaks/");
            }
            foreach (var type in types[name])
            {
                Register(services, type);
            }
        }
    }

    static void Register(IServiceCollection services, Type type)
    {
        var lifetime = type.GetCustomAttribute<LeakAttribute>()!.Lifetime;
        services.Add(new ServiceDescriptor(type, type, lifetime));
        foreach (var role in type.GetInterfaces().Intersect([typeof(IOrderStep), typeof(IHostedService)]))
        {
            services.Add(new ServiceDescriptor(role, provider => provider.GetRequiredService(type), lifetime));
        }
    }
}

/// <summary>How many objects each leak has left behind: what the tests expect heapdb to count.</summary>
static class Tally
{
    static readonly ConcurrentDictionary<string, int> Counts = new();

    public static void Add(string leak, int count = 1) =>
        Counts.AddOrUpdate(leak, count, (_, before) => before + count);

    public static Dictionary<string, int> Read() => new(Counts);
}
